"""Writes a planted profile in TAU's three formats."""
import gzip
import struct
from xml.sax.saxutils import escape


def metric_name(metric):
    return "TIME" if metric == "time" else metric


def timers(run, metric):
    """Rows of (name, group, calls, exclusive, inclusive): the flat ones, then the call paths."""
    scale = 1e6 if metric == "time" else 1
    rows = [
        (
            event + "()" * event.startswith("MPI_"),
            "TAU_USER",
            run.event_calls(event),
            run.exclusive(metric, event),
            run.inclusive(metric, event),
        )
        for event in run.events
    ]
    rows += [
        (
            " => ".join(e + "()" * e.startswith("MPI_") for e in path),
            "TAU_CALLPATH",
            run.calls[path],
            run.values[metric][path],
            run.path_inclusive(metric, path),
        )
        for path in run.paths
        if len(path) > 1
    ]
    return [
        (name, group, calls, [v * scale for v in excl], [v * scale for v in incl])
        for name, group, calls, excl, incl in rows
    ]


def metadata_xml(metadata):
    return (
        "<metadata>"
        + "".join(
            f"<attribute><name>{escape(key)}</name><value>{escape(str(value))}</value></attribute>"
            for key, value in metadata.items()
        )
        + "</metadata>"
    )


def write_text(run, folder):
    for metric in run.values:
        place = folder / f"MULTI__{metric_name(metric)}" if len(run.values) > 1 else folder
        place.mkdir(parents=True, exist_ok=True)
        table = timers(run, metric)
        for i, (rank, thread) in enumerate(run.locations):
            rows = [
                f'"{name}" {calls[i]} 0 {excl[i]:.16G} {incl[i]:.16G} 0 GROUP="{group}" '
                for name, group, calls, excl, incl in table
                if calls[i]
            ]
            (place / f"profile.{rank}.0.{thread}").write_text(
                "\n".join(
                    [
                        f"{len(rows)} templated_functions_MULTI_{metric_name(metric)}",
                        "# Name Calls Subrs Excl Incl ProfileCalls # " + metadata_xml(run.metadata),
                        *rows,
                        "0 aggregates",
                        "",
                    ]
                )
            )
    return folder


def xml_definitions(run, tables, key):
    return (
        f'<definitions thread="{key}">'
        + "".join(
            f'<metric id="{m}"><name>{metric_name(metric)}</name><units>unknown</units></metric>'
            for m, metric in enumerate(run.values)
        )
        + "".join(
            f'<event id="{e}"><name>{escape(row[0])}</name><group>{row[1]}</group></event>'
            for e, row in enumerate(tables[0])
        )
        + "</definitions>\n"
    )


def xml_profile(tables, i, name="final", share=1):
    ids = " ".join(str(m) for m in range(len(tables)))
    rows = [
        f"{e} {row[2][i]} 0 "
        + " ".join(f"{table[e][3][i] * share!r} {table[e][4][i] * share!r}" for table in tables)
        for e, row in enumerate(tables[0])
        if row[2][i]
    ]
    return (
        f'<profile thread="t{i}"><name>{name}</name><interval_data metrics="{ids} ">\n'
        + "\n".join(rows)
        + "\n</interval_data></profile>\n"
    )


def xml_thread(run, i):
    rank, thread = run.locations[i]
    return (
        f'<thread id="t{i}" node="{rank}" context="0" thread="{thread}">'
        f"{metadata_xml(run.metadata)}</thread>\n"
    )


def write_merged(run, path):
    tables = [timers(run, metric) for metric in run.values]
    blocks = [xml_definitions(run, tables, "*")]
    blocks += [
        xml_thread(run, i) + xml_profile(tables, i) for i in reversed(range(len(run.locations)))
    ]
    path.write_text("\0".join(f"<profile_xml>\n{block}</profile_xml>\n" for block in blocks))
    return path


def write_snapshots(run, folder):
    tables = [timers(run, metric) for metric in run.values]
    folder.mkdir()
    for i, (rank, thread) in enumerate(run.locations):
        (folder / f"snapshot.{rank}.0.{thread}").write_text(
            f"<profile_xml>\n{xml_thread(run, i)}{xml_definitions(run, tables, f't{i}')}"
            f"{xml_profile(tables, i, 'halfway', 0.5)}</profile_xml>\n"
            f"<profile_xml>\n{xml_profile(tables, i)}</profile_xml>\n"
        )
    return folder


def write_ppk(run, path):
    def number(*values):
        return struct.pack(f">{len(values)}i", *values)

    def text(string):
        return struct.pack(">H", len(string.encode())) + string.encode()

    tables = [timers(run, metric) for metric in run.values]
    groups = ["TAU_USER", "TAU_CALLPATH"]
    header = (
        number(0, len(run.metadata))
        + b"".join(text(key) + text(str(value)) for key, value in run.metadata.items())
        + number(0)
    )
    out = b"\0P\0P\0K" + number(2, 1, len(header)) + header
    out += number(len(tables)) + b"".join(text(metric_name(metric)) for metric in run.values)
    out += number(len(groups)) + b"".join(map(text, groups))
    out += number(len(tables[0])) + b"".join(
        text(row[0]) + number(1, groups.index(row[1])) for row in tables[0]
    )
    out += number(0, len(run.locations))
    for i, (rank, thread) in enumerate(run.locations):
        present = [e for e, row in enumerate(tables[0]) if row[2][i]]
        out += number(rank, 0, thread, len(present))
        for e in present:
            out += number(e) + struct.pack(">2d", tables[0][e][2][i], 0)
            out += b"".join(struct.pack(">2d", t[e][3][i], t[e][4][i]) for t in tables)
        out += number(0)
    path.write_bytes(gzip.compress(out))
    return path
