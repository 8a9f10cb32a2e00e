/** Finds one transaction by the LSN of its commit, and the places of the rows that it changed. */
export const CHANGES_SCRIPT = String.raw`
from array import array


def commits_in(number):
    # The last record may end in a later segment.
    reader = Reader([n for n in NUMBERS if n >= number], (XACT, STANDBY, XLOG, HEAP), ahead=0)
    for data, at, length, xid, info, manager in reader:
        if manager == XACT and info & 0x70 in COMMITS and reader.lsn(at) // SEGMENT == number:
            yield (reader.lsn(at), *ending(data, at, length, xid, info), info & 0x70 == COMMIT_PREPARED)
        if reader.number > number:
            return


def find_commit(lsn):
    """It, and the commit before it in its segment."""
    previous = None
    for commit in commits_in(lsn // SEGMENT) if lsn // SEGMENT in TIMELINES else ():
        if commit[0] == lsn:
            return commit, previous
        previous = commit
    raise Refusal("TargetUnreachable", "no transaction commits at %s" % lsn_text(lsn))


def commit(query):
    lsn = int(query["lsn"])
    (_, when, xids, is_prepared), previous = find_commit(lsn)
    number = lsn // SEGMENT - 1
    while not previous and number in TIMELINES:
        for previous in commits_in(number):
            pass
        number -= 1
    return {"xid": xids[0], "time": when, "isPrepared": is_prepared, "previousXid": previous and previous[2][0]}


class Rows:
    """Of one file. A place is a block and an offset as one number, and 0 is none."""

    def __init__(self):
        # By the place of each row that the transaction leaves, that of the row that it found.
        self.origins, self.deleted, self.moves = {}, array("Q"), 0

    def delete(self, place):
        origin = self.origins.pop(place, place)
        if origin:
            self.deleted.append(origin)

    def runs(self):
        """Old place, new place and how many follow each other, since most changes are sweeps."""
        runs = []
        for old, new in itertools.chain(((old, 0) for old in self.deleted), zip(self.origins.values(), self.origins)):
            last = runs[-1] if runs else None
            if last and old == (last[0] and last[0] + last[2]) and new == (last[1] and last[1] + last[2]):
                last[2] += 1
            else:
                runs.append([old, new, 1])
        return ["%d %d %d" % tuple(run) for run in runs]


def changes(query):
    lsn = int(query["lsn"])
    _, _, xids, _ = find_commit(lsn)[0]
    start = start_before(lsn // SEGMENT, xids[0])
    if start is None:
        fault = "transaction %s began before the WAL that the archive has" % lsn_text(lsn)
        raise Refusal("MissingWal", fault + ', so its rows cannot be told from others; use "restore --before"')
    own, catalog, files, count = set(xids), Catalog(), {}, 0
    catalog.learn_live(query["databases"])
    catalogs = catalog.catalogs
    reader = Reader([n for n in NUMBERS if n >= start], (XLOG, XACT, STORAGE, RELMAP, HEAP2, HEAP))
    for data, at, length, xid, info, manager in reader:
        operation = info & 0x70
        if manager == XACT:
            if reader.lsn(at) == lsn:
                break
            if operation in COMMITS + ABORTS and catalog.changes:
                ended = ending(data, at, length, xid, info)[1]
                if operation in COMMITS:
                    catalog.commit(ended)
                for other in ended:
                    catalog.changes.pop(other, None)
            continue
        if manager == STORAGE:
            # A second TRUNCATE empties the first one's file in place.
            if xid in own and operation == EMPTY_FILE:
                files.pop(number_at(main_of(data, at, length), 8, "<Q"), None)
            continue
        if manager >= HEAP2:
            if data[at + 24]:
                continue
            flags, file, _ = first_block(data, at + 25)
            if xid not in own and not flags & 0x10 and not catalogs[file]:
                continue
        blocks, main = parse(data, at, length)
        if manager < HEAP2 or catalogs[blocks[0].file]:
            catalog.follow(blocks, main, xid, info, manager)
        if manager < HEAP2 or xid not in own:
            continue
        block = blocks[0]
        rows, page = files.get(block.file) or files.setdefault(block.file, Rows()), block.number << 16
        if manager == HEAP2:
            for offset in offsets_of(main, info) if operation == MULTI_INSERT else ():
                rows.origins[page | offset] = 0
                count += 1
        elif operation == INSERT:
            rows.origins[page | main[0] | main[1] << 8] = 0
        elif operation == DELETE:
            rows.delete(page | main[4] | main[5] << 8)
            rows.moves += bool(main[7] & MOVES)
        elif operation == UPDATE or operation == HOT_UPDATE:
            old = blocks.get(1, block).number << 16 | main[4] | main[5] << 8
            rows.origins[page | main[12] | main[13] << 8] = rows.origins.pop(old, old)
        count += manager == HEAP and operation in (INSERT, DELETE, UPDATE, HOT_UPDATE)
        if count > query["mostRows"]:
            fault = "transaction %s changed more than %d rows, which is the most that undo takes back"
            raise Refusal("NoCapacity", fault % (lsn_text(lsn), query["mostRows"]) + '; use "restore --before" with --table')
    events = catalog.commit(xids)
    return {
        "xids": xids,
        "database": max((file & 0xFFFFFFFF for file in files), default=0),
        "followed": [file >> 32 for file in files if catalogs[file]],
        "files": [
            {"filenode": file >> 32, "table": catalog.owners.get(file), "moves": rows.moves, "runs": rows.runs()}
            for file, rows in files.items()
            if file & 0xFFFFFFFF
        ],
        "events": [
            {"word": word, "table": oid, "name": catalog.name(database, oid)} for word, database, oid, _ in events
        ],
    }
`;
