/* Calls with known counts and bytes; test_mpi.py has the sums. */
#include "common.h"

#include <mpi.h>
#include <pthread.h>

enum { MOST_RANKS = 64 };

static int rank, size, right, left;
static int out[4096], in[4096];

static void point_to_point(void)
{
    MPI_Request requests[2];
    MPI_Datatype triple;
    MPI_Message message;
    int flag = 0;

    for (int i = 0; i < 3; i++) {
        MPI_Irecv(in, 4096, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Send(out, 10 + 100 * i, MPI_INT, right, 0, MPI_COMM_WORLD); /* first site */
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    MPI_Send(out, 1000, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD); /* second site */
    MPI_Type_vector(3, 1, 2, MPI_INT, &triple);
    MPI_Type_commit(&triple);
    MPI_Isend(out, 2, triple, right, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Type_free(&triple);
    MPI_Recv(in, 100, MPI_INT, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    while (!flag)
        MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE);
    MPI_Issend(out, 1, MPI_INT, right, 3, MPI_COMM_WORLD, &requests[0]);
    MPI_Mprobe(left, 3, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, 9, MPI_INT, &message, &requests[1]);
    for (int i = 0; i < 2; i++)
        MPI_Waitany(2, requests, &flag, MPI_STATUS_IGNORE);
    MPI_Recv_init(in, 50, MPI_INT, left, 2, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(out, 5, MPI_INT, right, 2, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 4; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* In the reversed communicator, "left" is the world's "right". */
static void other_communicators(void)
{
    MPI_Comm reversed, copy;

    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_dup(reversed, &copy);
    MPI_Comm_free(&reversed);
    MPI_Sendrecv(out, 7, MPI_INT, size - 1 - right, 0, in, 7, MPI_INT, size - 1 - left, 0, copy,
                 MPI_STATUS_IGNORE);
    MPI_Comm_free(&copy);
}

static void collectives(void)
{
    int counts[MOST_RANKS], places[MOST_RANKS], sum = 1;
    MPI_Request request;
    MPI_Comm ring;

    for (int i = 0; i < size; i++) {
        counts[i] = i + 1;
        places[i] = MOST_RANKS * i;
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Ibcast(out, 8, MPI_INT, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Gatherv(out, rank + 1, MPI_INT, rank ? NULL : in, rank ? NULL : counts, places,
                rank ? MPI_DATATYPE_NULL : MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Scatter(out, 3, MPI_INT, rank ? in : MPI_IN_PLACE, rank ? 3 : 0, MPI_INT, 0,
                MPI_COMM_WORLD);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, MPI_COMM_WORLD);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){0}, 0, &ring);
    MPI_Neighbor_allgather(out, 2, MPI_INT, in, 2, MPI_INT, ring);
    MPI_Comm_free(&ring);
    if (rank == 0)
        printf("%d ranks\n", sum);
}

static void windows_and_files(void)
{
    MPI_Win window;
    MPI_File file;
    int *base = NULL;

    MPI_Win_allocate(1024, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 6, MPI_INT, right, 0, 6, MPI_INT, window);
    MPI_Get(in, 2, MPI_INT, left, 10, 2, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_File_open(MPI_COMM_WORLD, "data",
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, (MPI_Offset)400 * rank, out, 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_read_at(file, (MPI_Offset)400 * rank, in, 25, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

/* The last rank is late for a message to rank 0, and then for a reduction. */
static void delays(void)
{
    for (int i = 0; i < 4; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == size - 1) {
            nap(i > 0 ? 0.1 : 0);
            MPI_Send(out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        }
        if (rank == 0) {
            nap(i > 0 ? 0 : 0.05);
            MPI_Recv(in, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    nap(rank == size - 1 ? 0.4 : 0);
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void *chatter(void *thread)
{
    const int tag = *(int *)thread;
    int received[8];
    MPI_Request requests[2];

    for (int i = 0; i < 500; i++) {
        MPI_Irecv(received, 8, MPI_INT, left, tag, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, tag + 1, MPI_INT, right, tag, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void threads(void)
{
    static int tags[] = {0, 1, 2};
    pthread_t started[3];

    for (int i = 0; i < 3; i++)
        pthread_create(&started[i], NULL, chatter, &tags[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(started[i], NULL);
}

int main(int argc, char *argv[])
{
    int level;

    MPI_Init_thread(&argc, &argv, IS("threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    right = (rank + 1) % size;
    left = (rank + size - 1) % size;
    if (IS("delays")) {
        delays();
    } else if (IS("threads")) {
        threads();
    } else {
        point_to_point();
        other_communicators();
        collectives();
        windows_and_files();
    }
    MPI_Finalize();
    return 0;
}
