#include "store/cluster.h"

#include "core/buffer.h"
#include "core/hash.h"
#include "core/memory.h"
#include "core/text.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROOT_HOME "/var/lib/perfdb"

/* sun_path holds 104 bytes on some systems, and "/.s.PGSQL.5432" takes 15 of them. */
enum { LONGEST_SOCKET_FOLDER = 88 };

static char *choose_home(void)
{
    const char *chosen = getenv("PDB_HOME"), *data = getenv("XDG_DATA_HOME");
    const char *home = getenv("HOME");

    if (chosen && *chosen)
        return pdb_strdup(chosen);
    if (geteuid() == 0)
        return pdb_strdup(ROOT_HOME);
    if (data && *data == '/')
        return pdb_format("%s/perfdb", data);
    if (!home || !*home) {
        const struct passwd *user = getpwuid(geteuid());
        home = user ? user->pw_dir : NULL;
    }
    return home ? pdb_format("%s/.local/share/perfdb", home) : NULL;
}

/* PostgreSQL refuses to run as root. */
static int choose_user(struct pdb_cluster *cluster, struct pdb_error *err)
{
    static const char *const service_users[] = {"perfdb", "postgres", "nobody"};

    cluster->uid = geteuid();
    cluster->gid = getegid();
    for (size_t i = 0; i < PDB_LENGTH(service_users) && cluster->uid == 0; i++) {
        const struct passwd *user = getpwnam(service_users[i]);
        if (user) {
            cluster->uid = user->pw_uid;
            cluster->gid = user->pw_gid;
        }
    }
    if (cluster->uid != 0)
        return 0;
    pdb_error_set(err, false, "PostgreSQL does not run as root, and there is no user to run it as");
    pdb_error_hint(err, "Create one with: useradd --system perfdb");
    return -1;
}

static char *conninfo_for(const char *socket_folder)
{
    struct pdb_buffer text = {0};

    /* All of these are given so that libpq's variables cannot lead elsewhere. */
    pdb_buffer_puts(&text, "dbname=perfdb user=perfdb port=5432 hostaddr='' requirepeer='' "
                           "gssencmode=disable channel_binding=disable host='");
    for (const char *at = socket_folder; *at; at++)
        pdb_buffer_printf(&text, "%s%c", *at == '\'' || *at == '\\' ? "\\" : "", *at);
    pdb_buffer_putc(&text, '\'');
    return pdb_buffer_take(&text);
}

static int find_folder(struct pdb_cluster *cluster, struct pdb_error *err)
{
    char *link = pdb_format("%s/cluster", cluster->home);
    struct stat status;

    cluster->folder = realpath(link, NULL);
    free(link);
    if (!cluster->folder || stat(cluster->folder, &status) < 0)
        return errno == ENOENT ? 0 : pdb_fail(err, "%s: %s", cluster->home, strerror(errno));
    if (geteuid() == 0 && status.st_uid != 0) {
        cluster->uid = status.st_uid;
        cluster->gid = status.st_gid;
    } else if (geteuid() != 0 && status.st_uid != geteuid()) {
        pdb_error_set(err, false, "the private database in %s is another user's", cluster->home);
        pdb_error_hint(err, "Set PDB_HOME to a folder of your own. Teams share a server by --db.");
        return -1;
    }
    const size_t length = strlen(cluster->folder);
    const bool fits = length <= LONGEST_SOCKET_FOLDER && !strpbrk(cluster->folder, ",\"") &&
                      cluster->folder[length - 1] != ' ';
    cluster->data = pdb_format("%s/data", cluster->folder);
    cluster->socket_folder =
        fits ? pdb_strdup(cluster->folder)
             : pdb_format("/tmp/perfdb-%ju-%016" PRIx64, (uintmax_t)cluster->uid,
                          pdb_hash(cluster->folder, length, status.st_ino));
    cluster->conninfo = conninfo_for(cluster->socket_folder);
    return 0;
}

int pdb_cluster_locate(struct pdb_cluster *cluster, struct pdb_error *err)
{
    *cluster = (struct pdb_cluster){.home = choose_home()};
    if (!cluster->home)
        return pdb_fail(err, "there is no home folder for a private database: set PDB_HOME");
    return choose_user(cluster, err) < 0 ? -1 : find_folder(cluster, err);
}

static int make_path(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    return mkdir(path, geteuid() == 0 ? 0711 : 0700) == 0 || errno == EEXIST ? 0 : -1;
}

int pdb_cluster_make_home(struct pdb_cluster *cluster, struct pdb_error *err)
{
    if (make_path(cluster->home) == 0)
        return 0;
    pdb_error_set(err, false, "cannot create %s: %s", cluster->home, strerror(errno));
    pdb_error_hint(err, "Set PDB_HOME to a folder that you can write to.");
    return -1;
}

static bool anyone_can_enter(const char *folder)
{
    struct stat status;

    if (stat(folder, &status) < 0 || !(status.st_mode & S_IXOTH))
        return false;
    char *parent = pdb_folder_of(folder);
    const bool open = pdb_same(folder, "/") || anyone_can_enter(parent);
    free(parent);
    return open;
}

static bool holds_only_the_lock(const char *home)
{
    DIR *folder = opendir(home);
    bool only = folder != NULL;

    for (const struct dirent *entry; only && (entry = readdir(folder));)
        only = pdb_same(entry->d_name, ".") || pdb_same(entry->d_name, "..") ||
               pdb_same(entry->d_name, "lock");
    if (folder)
        closedir(folder);
    return only;
}

/* Lets the service user through root's home, if that opens nothing else. */
static bool open_the_way(const char *home)
{
    char *real = realpath(home, NULL);
    char *parent = pdb_folder_of(real ? real : home);
    struct stat status;

    if (real && anyone_can_enter(parent) && holds_only_the_lock(real) && stat(real, &status) == 0)
        chmod(real, (status.st_mode & 07777) | S_IXGRP | S_IXOTH);
    const bool open = real && anyone_can_enter(real);
    free(real);
    free(parent);
    return open;
}

static int create_folder(const struct pdb_cluster *cluster, struct pdb_error *err)
{
    char elsewhere[] = ROOT_HOME "/cluster-XXXXXX";
    char *folder = pdb_format("%s/cluster", cluster->home);
    bool made;

    if (geteuid() != 0) {
        made = mkdir(folder, 0700) == 0;
    } else if (open_the_way(cluster->home)) {
        made = mkdir(folder, 0700) == 0 && lchown(folder, cluster->uid, cluster->gid) == 0;
    } else {
        if (mkdir(ROOT_HOME, 0711) == 0)
            chmod(ROOT_HOME, 0711);
        made = mkdtemp(elsewhere) && lchown(elsewhere, cluster->uid, cluster->gid) == 0 &&
               symlink(elsewhere, folder) == 0;
    }
    const int rc = made ? 0 : pdb_fail(err, "cannot create %s: %s", folder, strerror(errno));
    free(folder);
    return rc;
}

bool pdb_cluster_is_reachable(const struct pdb_cluster *cluster)
{
    struct stat status;
    return cluster->socket_folder && lstat(cluster->socket_folder, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == cluster->uid && !(status.st_mode & 077);
}

int pdb_cluster_make_folders(struct pdb_cluster *cluster, struct pdb_error *err)
{
    /* Another command may have made the folder while this one waited for the lock. */
    pdb_cluster_free(cluster);
    if (pdb_cluster_locate(cluster, err) < 0)
        return -1;
    if (!cluster->folder && (create_folder(cluster, err) < 0 || find_folder(cluster, err) < 0))
        return -1;
    if (!cluster->folder)
        return pdb_fail(err, "%s/cluster has vanished", cluster->home);
    chmod(cluster->folder, 0700);
    if (mkdir(cluster->socket_folder, 0700) == 0 &&
        lchown(cluster->socket_folder, cluster->uid, (gid_t)-1) < 0)
        return pdb_fail(err, "%s: %s", cluster->socket_folder, strerror(errno));
    if (!pdb_cluster_is_reachable(cluster))
        return pdb_fail(err, "%s is not a folder that only the database's owner can enter",
                        cluster->socket_folder);
    return 0;
}

void pdb_cluster_free(struct pdb_cluster *cluster)
{
    free(cluster->home);
    free(cluster->folder);
    free(cluster->data);
    free(cluster->socket_folder);
    free(cluster->conninfo);
    memset(cluster, 0, sizeof *cluster);
}
