"""Writes a planted profile as a .cubex file."""
import io
import struct
import tarfile
import zlib
from xml.sax.saxutils import escape


def children(run, path):
    return [other for other in run.paths if other[:-1] == path]


def preorder(run, path=()):
    return [p for child in children(run, path) for p in [child] + preorder(run, child)]


def inclusive_order(run):
    def expand(path):
        return children(run, path) + [p for child in children(run, path) for p in expand(child)]

    return [p for root in children(run, ()) for p in [root] + expand(root)]


def call_tree(run, path=()):
    return "".join(
        f'<cnode id="{run.paths.index(child)}" calleeId="{run.events.index(child[-1])}">'
        f"{call_tree(run, child)}</cnode>"
        for child in children(run, path)
    )


def system(run):
    out = '<systemtreenode Id="0"><name>cluster</name><class>machine</class>'
    for rank in sorted({rank for rank, _ in run.locations}):
        out += (
            f'<systemtreenode Id="{rank + 1}"><name>n{rank // 2}</name><class>node</class>'
            f'<locationgroup Id="{rank}"><name>MPI Rank {rank}</name><rank>{rank}</rank>'
            "<type>process</type>"
        )
        out += "".join(
            f'<location Id="{i}"><name>t</name><rank>{thread}</rank><type>thread</type>'
            "</location>"
            for i, (r, thread) in enumerate(run.locations)
            if r == rank
        )
        out += "</locationgroup></systemtreenode>"
    out += "</systemtreenode><topologies>"
    if run.shape:
        out += f'<cart name="grid" ndims="{len(run.shape)}">'
        out += "".join(f'<dim size="{size}" periodic="false"/>' for size in run.shape)
        out += (
            "".join(
                f'<coord locId="{i}">{" ".join(map(str, place))}</coord>'
                for i, place in enumerate(run.coords)
            )
            + "</cart>"
        )
    return out + "</topologies>"


def anchor(run, kind):
    metrics = [("visits", "EXCLUSIVE", "UINT64", "occ")]
    metrics += [(name, kind, "DOUBLE", "sec" if name == "time" else "#") for name in run.values]
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<cube version="4.4"><metrics>'
        + "".join(
            f'<metric id="{i}" type="{how}"><disp_name>{name}</disp_name><uniq_name>{name}</uniq_name>'
            f"<dtype>{dtype}</dtype><uom>{unit}</uom></metric>"
            for i, (name, how, dtype, unit) in enumerate(metrics)
        )
        + "</metrics><program>"
        + "".join(
            f'<region id="{i}" mod="" begin="-1" end="-1"><name>{escape(event)}</name></region>'
            for i, event in enumerate(run.events)
        )
        + call_tree(run)
        + f"</program><system>{system(run)}</system></cube>\n"
    ).encode()


def members(rows, code, order, compressed):
    index = b"CUBEX.INDEX" + struct.pack(
        f"{order}IHBI{len(rows)}I", 1, 0, 1, len(rows), *range(len(rows))
    )
    plain = [struct.pack(f"{order}{len(row)}{code}", *row) for row in rows]
    if not compressed:
        return index, b"CUBEX.DATA" + b"".join(plain)
    packed = [zlib.compress(row) for row in plain]
    table = b"".join(
        struct.pack(f"{order}3Q", k * len(plain[0]), sum(map(len, packed[:k])), len(packed[k]))
        for k in range(len(rows))
    )
    return index, b"ZCUBEX.DATA" + struct.pack(f"{order}Q", len(rows)) + table + b"".join(packed)


def write_cubex(run, path, order="<", compressed=False, kind="INCLUSIVE"):
    files = {}
    files["0.index"], files["0.data"] = members(
        [run.calls[p] for p in preorder(run)], "Q", order, compressed
    )
    for i, metric in enumerate(run.values, 1):
        rows = (
            [run.path_inclusive(metric, p) for p in inclusive_order(run)]
            if kind == "INCLUSIVE"
            else [run.values[metric][p] for p in preorder(run)]
        )
        files[f"{i}.index"], files[f"{i}.data"] = members(rows, "d", order, compressed)
    files["anchor.xml"] = anchor(run, kind)
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path
