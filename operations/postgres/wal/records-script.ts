/**
 * Splits WAL segments into records. The sidecar image has no pg_waldump, and that would not show
 * the catalog rows that name a dropped table.
 */
export const RECORDS_SCRIPT = String.raw`
import functools, struct
from concurrent.futures import ThreadPoolExecutor

PAGE = 8192
MAJORS = {0xD106: 13, 0xD10D: 14, 0xD110: 15, 0xD113: 16, 0xD116: 17, 0xD118: 18}
XLOG, XACT, STORAGE, RELMAP, STANDBY, HEAP2, HEAP = 0, 1, 2, 7, 8, 9, 10
SWITCH, CHECKPOINTS, RUNNING_XACTS, EMPTY_FILE = 0x40, (0x00, 0x10), 0x10, 0x20
COMMITS, ABORTS, COMMIT_PREPARED = (0x00, 0x30), (0x20, 0x40), 0x30
INSERT, DELETE, UPDATE, HOT_UPDATE, MULTI_INSERT = 0x00, 0x10, 0x20, 0x40, 0x50
# Flags of a DELETE: it takes back an INSERT that met a conflict, or its row changes partition.
TAKES_BACK, MOVES = 0x08, 0x10
CONTINUES, ABANDONS = 0x1, 0x8
AHEAD = 3

SEGMENT = wal["segmentBytes"]
# Of a segment, what its page headers leave for records.
USABLE = SEGMENT // PAGE * (PAGE - 24) - 16
TIMELINES = {n: run["timeline"] for run in wal["runs"] for n in range(run["first"], run["last"] + 1)}
NUMBERS = sorted(TIMELINES)
major = last_read = None

record_header = struct.Struct("<II8xBB").unpack_from
page_header = struct.Struct("<HH4xQI").unpack_from


def number_at(data, at, form="<I"):
    return struct.unpack_from(form, data, at)[0]


class Refusal(Exception):
    """With a reason that Keelson knows, and the message."""


def segment_name(number):
    return "%08X%08X%08X" % (TIMELINES[number], *divmod(number, 2**32 // SEGMENT))


def damaged(number):
    return Refusal("DamagedWal", "WAL %s is damaged; put a sound copy in the store" % segment_name(number))


def lsn_of(position):
    number, rest = divmod(position, USABLE)
    page, rest = divmod(rest + 16, PAGE - 24)
    return number * SEGMENT + page * PAGE + 24 + rest


def lsn_text(lsn):
    return "%X/%X" % divmod(lsn, 2**32)


def precedes(xid, other):
    return (xid - other) & 0x80000000 != 0


@functools.lru_cache(AHEAD + 2)
def stretches(number):
    """A segment without its page headers, cut where a crash left a record unfinished."""
    global major
    segment = memoryview(read_segment(segment_name(number)) or b"")
    if len(segment) != SEGMENT or page_header(segment)[2] != number * SEGMENT:
        raise damaged(number)
    major = MAJORS.get(page_header(segment)[0])
    if not major:
        fault = "WAL %s is of a PostgreSQL that this Keelson cannot read" % segment_name(number)
        raise Refusal("WrongMajorVersion", fault + "; it reads 13 to 18, so upgrade Keelson")
    found, position = [], number * USABLE
    for at in range(0, SEGMENT, PAGE):
        _, flags, address, rest = page_header(segment, at)
        if address != number * SEGMENT + at:
            break
        if not at or flags & ABANDONS:
            found.append((position, rest if flags & CONTINUES else 0, []))
        page = segment[at + (24 if at else 40) : at + PAGE]
        found[-1][2].append(page)
        position += len(page)
    return [(position, rest, b"".join(pages)) for position, rest, pages in found]


def prefetched(numbers, ahead, fetch=stretches):
    with ThreadPoolExecutor(2) as pool:
        coming = {}
        for index, number in enumerate(numbers):
            for later in numbers[index : index + ahead + 1]:
                if later not in coming:
                    coming[later] = pool.submit(fetch, later)
            yield number, coming.pop(number).result()


class Reader:
    """Yields the records of some resource managers. A record is a place in a shared buffer."""

    def __init__(self, numbers, managers, ahead=AHEAD):
        self.numbers, self.managers, self.ahead = numbers, managers, ahead
        self.number = None

    def lsn(self, at):
        return lsn_of(self.position + at)

    def __iter__(self):
        global last_read
        wanted = [manager in self.managers for manager in range(256)]
        unfinished = b""
        for index, (number, parts) in enumerate(prefetched(self.numbers, self.ahead)):
            if self.number != number - 1:
                unfinished = b""
            self.number = last_read = number
            report("reading WAL %s, %d of %d" % (segment_name(number), index + 1, len(self.numbers)))
            for position, rest, data in parts:
                at = 0
                if rest and unfinished:
                    data, position = unfinished + data, position - len(unfinished)
                elif rest:
                    at = (rest + 7) & ~7
                # The record that it begins with may be the one that closes it.
                self.position, is_closed, began, end = position, at > 0, at, len(data)
                while at + 24 <= end:
                    length, xid, info, manager = record_header(data, at)
                    if length < 24 or at + length > end:
                        break
                    if manager == XLOG and info & 0xF0 == SWITCH:
                        began = at = end
                        is_closed = True
                        break
                    if wanted[manager]:
                        yield data, at, length, xid, info, manager
                    at += (length + 7) & ~7
                unfinished = data[at:]
                is_cut = at + 24 <= end and length < 24
                if is_cut:
                    unfinished = b""
            is_whole = position + end == (number + 1) * USABLE and not is_cut
            if not is_whole and not (is_closed and at == began):
                raise damaged(number)


class Block:
    """A page that a record changes. Its file is the database's OID and the filenode, as one number."""

    __slots__ = ("file", "number", "is_main_fork", "image", "data")


def parse(data, at, length):
    """A record's blocks by their ids, and its main data."""
    end, at, payload, main, blocks, sizes, file = at + length, at + 24, 0, 0, {}, [], None
    while end - at > payload:
        kind = data[at]
        if kind >= 254:
            main = data[at + 1] if kind == 255 else number_at(data, at + 1)
            at += 2 if kind == 255 else 5
            break
        if kind >= 252:
            at += 3 if kind == 253 else 5
            continue
        block = blocks[kind] = Block()
        flags, size = struct.unpack_from("<BH", data, at + 1)
        at, stored, shape = at + 4, 0, None
        if flags & 0x10:
            stored, hole_at, bits = struct.unpack_from("<HHB", data, at)
            at, hole = at + 5, PAGE - stored
            method = bits & 0x1C if major >= 15 else (bits & 0x02) * 2
            if method:
                hole = number_at(data, at, "<H") if bits & 0x01 else 0
                at += 2 * (bits & 0x01)
            shape = (hole_at, hole, method)
        if not flags & 0x80:
            file, at = number_at(data, at + 4, "<Q"), at + 12
        block.file, block.number, block.is_main_fork = file, number_at(data, at), not flags & 0x0F
        sizes.append((block, stored, shape, size))
        at, payload = at + 4, payload + stored + size
    for block, stored, shape, size in sizes:
        block.image = shape and (data, at, stored, shape)
        block.data = data[at + stored : at + stored + size]
        at += stored + size
    return blocks, data[end - main : end]


def from_pglz(packed):
    page, at = bytearray(), 0
    while at < len(packed):
        control, at = packed[at], at + 1
        for bit in range(8):
            if at >= len(packed):
                break
            if not control >> bit & 1:
                page.append(packed[at])
                at += 1
                continue
            count, back, at = (packed[at] & 0x0F) + 3, (packed[at] & 0xF0) << 4 | packed[at + 1], at + 2
            if count == 18:
                count, at = count + packed[at], at + 1
            for _ in range(count):
                page.append(page[-back])
    return bytes(page)


def page_of(block):
    data, at, stored, (hole_at, hole, method) = block.image
    page = data[at : at + stored]
    if method == 0x04:
        page = from_pglz(page)
    elif method == 0x08:
        import lz4.block

        page = lz4.block.decompress(page, PAGE - hole)
    elif method:
        import zstandard

        page = zstandard.decompress(page, PAGE - hole)
    return page[:hole_at] + bytes(hole) + page[hole_at:]


def main_of(data, at, length):
    return data[at + 26 : at + length] if data[at + 24] == 255 else parse(data, at, length)[1]


def ending(data, at, length, xid, info):
    """Of a commit or an abort: its time, and its xid followed by those of its subtransactions."""
    main = main_of(data, at, length)
    time, has, at, xids = number_at(main, 0, "<q"), 0, 12, ()
    if info & 0x80:
        has = number_at(main, 8)
    if has & 0x12:
        at += 8 * (has & 0x01)
        for bit, size in ((0x02, 4), (0x04, 12), (0x100, 16 if major >= 18 else 12), (0x08, 16)):
            if has & bit:
                count = number_at(main, at)
                if bit == 0x02:
                    xids = struct.unpack_from("<%dI" % count, main, at + 4)
                at += 4 + count * size
        if has & 0x10:
            xid = number_at(main, at)
    return time, (xid, *xids)


def unbroken_from(number):
    for run in reversed(wal["runs"]):
        if run["first"] <= number <= run["last"] + 1:
            number = run["first"]
    return number


def start_before(number, xid=None):
    """
    The segment where a checkpoint before this xid began, if the archive has it. From a checkpoint
    on, PostgreSQL logs each page whole when it first changes.
    """
    first = unbroken_from(number)
    while number >= first and number in TIMELINES:
        checkpoints = [
            struct.unpack_from("<Q16xI", main_of(data, at, length))
            for data, at, length, _, info, _ in Reader([number], (XLOG,))
            if info & 0xF0 in CHECKPOINTS
        ]
        for redo, next_xid in reversed(checkpoints):
            if xid is None or not precedes(xid, next_xid):
                return redo // SEGMENT if redo // SEGMENT >= first else None
        number -= 1
    return None


def offsets_of(main, info):
    """Where a MULTI_INSERT puts its rows."""
    count = number_at(main, 2, "<H")
    return range(1, count + 1) if info & 0x80 else struct.unpack_from("<%dH" % count, main, 4)
`;
