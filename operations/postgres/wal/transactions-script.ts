/** Adds up what each transaction did to each table, and keeps those that destroyed the most. */
export const TRANSACTIONS_SCRIPT = String.raw`
import bisect, heapq, marshal, tempfile

INSERTED, UPDATED, DELETED, MOVED = range(4)
MARKERS = "public.keelson_markers"
# For a store whose clock is behind the database's, and for commits that pass each other.
SKEW = 60_000_000
first_block = struct.Struct("<B6xQ4xB").unpack_from


class Ranking:
    def __init__(self, catalog, query):
        self.catalog, self.query, self.tables = catalog, query, {}
        # Nightly truncations must not push a large DELETE off the list, nor small updates a large INSERT.
        self.losses, self.changes, self.additions = [], [], []
        self.counts, self.unread = [0, 0], 0
        # The oldest xid that commits in the period, and began before the WAL that was read.
        self.partial = None
        self.chart = [0] * query["columns"]

    def is_wanted(self, database, oid):
        catalog, query = self.catalog, self.query
        if query.get("database") not in (None, catalog.get(DATABASE, 0, database)):
            return False
        if not query["tables"]:
            return True
        relations = (catalog.get(CLASS, database, one) for one in catalog.lineage(database, oid))
        return any(is_named(catalog, database, one, name) for one in relations if one for name in query["tables"])

    def table_of(self, database, oid):
        """False for one that is left out, and None while its kind is unknown."""
        relation = self.catalog.get(CLASS, database, oid)
        if oid < FIRST_USER_OID or relation and relation.kind not in "rp":
            return False
        return relation and self.catalog.name(database, oid) != MARKERS and self.is_wanted(database, oid) and oid

    def table_in(self, file):
        if self.tables.get(file) is None:
            oid = self.catalog.owners.get(file)
            is_catalog = not oid and file >> 32 < FIRST_USER_OID
            self.tables[file] = not is_catalog and oid and self.table_of(file & 0xFFFFFFFF, oid)
        return self.tables[file]

    def offer(self, transaction, is_last_try=False):
        """False if it has to wait until later WAL has named its files."""
        lsn, _, when, files, events, _ = transaction
        destroyed = added = 0
        rewrites = [file_of(event[1], event[3]) for event in events if event[0] == "rewritten"]
        for file, counts in files.items():
            table = self.table_in(file)
            if table is None and not is_last_try:
                return False
            if table or table is None and self.is_wanted(file & 0xFFFFFFFF, 0):
                destroyed += counts[UPDATED] + counts[DELETED] + counts[MOVED]
                added += counts[INSERTED] - counts[MOVED]
                if file in rewrites:
                    destroyed, added = destroyed + counts[INSERTED], added - counts[INSERTED]
        self.unread += any(event[0] == "unread" for event in events)
        losses = sum(self.is_loss(*event) for event in events)
        if destroyed or added or losses:
            since, until, kind = self.query["since"], self.query["until"], int(not losses)
            self.chart[(min(when, until) - since) * len(self.chart) // (until - since + 1)] += destroyed + added
            self.counts[kind] += 1
            self.keep(self.losses if losses else self.changes, (losses, destroyed, added, lsn, transaction))
            if added > destroyed and not losses:
                self.keep(self.additions, (added, lsn, transaction))
        return True

    def keep(self, heap, entry):
        (heapq.heappush if len(heap) < self.query["limit"] else heapq.heappushpop)(heap, entry)

    def is_loss(self, word, database, oid, _detail):
        if word == "dropsDatabase":
            return self.is_wanted(database, 0)
        return word in ("dropped", "truncated", "droppedColumn") and bool(self.table_of(database, oid))

    def listed(self):
        limit = self.query["limit"]
        losses, changes, additions = (sorted(heap, reverse=True) for heap in (self.losses, self.changes, self.additions))
        ranked = (losses[: max((limit + 1) // 2, limit - len(changes))] + changes)[:limit]
        listed = [entry[-1] for entry in ranked]
        larger = [entry[-1] for entry in additions[: limit // 5] if entry[-1] not in listed and entry[0] > sum(ranked[-1][1:3])]
        return listed[: limit - len(larger)] + larger

    def describe(self, transaction):
        lsn, xid, when, files, events, is_partial = transaction
        catalog, tables, result = self.catalog, {}, {}

        def entry(database, oid, name=None):
            result["database"] = catalog.get(DATABASE, 0, database) or "(database %d)" % database
            root = catalog.lineage(database, oid)[-1]
            fresh = {"name": name or catalog.name(database, oid), "counts": [0] * 4, "events": []}
            return tables.setdefault(name or oid, {**fresh, "root": name or catalog.name(database, root)})

        rewrites = [file_of(event[1], event[3]) for event in events if event[0] == "rewritten"]
        for file, counts in files.items():
            database, oid = file & 0xFFFFFFFF, self.table_in(file)
            if oid is not False:
                table = entry(database, oid, None if oid else "(file %d)" % (file >> 32))
                counts = [0, counts[INSERTED], 0, 0] if file in rewrites else counts
                table["counts"] = [one + other for one, other in zip(table["counts"], counts)]
        for word, database, oid, detail in events:
            if word == "dropsDatabase":
                result.update(database=catalog.get(DATABASE, 0, database), dropsDatabase=True)
            elif self.is_loss(word, database, oid, detail):
                entry(database, oid)["events"].append([word, detail])
        found = {"id": lsn_text(lsn), "xid": xid, "time": when, "isPartial": is_partial}
        return {**found, **result, "tables": list(tables.values())}


def is_named(catalog, database, relation, given):
    """As SQL would read the name, or as it is spelt."""
    schema = catalog.get(NAMESPACE, database, relation.schema) or ""
    parts = re.findall(r'"((?:[^"]|"")+)"|([^."]+)', given)
    read = [exact.replace('""', '"') or plain.lower() for exact, plain in parts]
    return read in ([relation.name], [schema, relation.name]) or given in (relation.name, schema + "." + relation.name)


def scan(catalog, query, start):
    ranking, running, catalogs = Ranking(catalog, query), {}, catalog.catalogs
    since, until = query["since"], float("inf") if query.get("isOpen") else query["until"]
    # Xids before this one may have written in WAL that was not read.
    horizon = number = None
    reader = Reader(NUMBERS[bisect.bisect_left(NUMBERS, start) :], (XLOG, XACT, RELMAP, STANDBY, HEAP2, HEAP))
    waiting, unnamed = tempfile.TemporaryFile(), 0
    for data, at, length, xid, info, manager in reader:
        operation = info & 0x70
        if manager >= HEAP2:
            if data[at + 24]:
                continue
            flags, file, follows = first_block(data, at + 25)
            main = None
            if flags & 0x10 or catalogs[file]:
                blocks, main = parse(data, at, length)
                catalog.follow(blocks, main, xid, info, manager)
                file = blocks[0].file
            if manager == HEAP2:
                if operation != MULTI_INSERT:
                    continue
                column, count = INSERTED, number_at(main or parse(data, at, length)[1], 2, "<H")
            elif operation == INSERT:
                column, count = INSERTED, 1
            elif operation == UPDATE or operation == HOT_UPDATE:
                column, count = UPDATED, 1
            elif operation == DELETE:
                how = data[at + 53] if follows == 255 and not main else parse(data, at, length)[1][7]
                column, count = (INSERTED, -1) if how & TAKES_BACK else (MOVED if how & MOVES else DELETED, 1)
            else:
                continue
            try:
                running[xid][file][column] += count
            except KeyError:
                running.setdefault(xid, {}).setdefault(file, [0] * 4)[column] += count
            continue
        if reader.number != number:
            horizon = horizon if number is not None and unbroken_from(reader.number) <= number else None
            number = reader.number
        if manager == XACT and operation in COMMITS:
            when, xids = ending(data, at, length, xid, info)
            files = running.pop(xids[0], {})
            for other in xids[1:]:
                for file, counts in running.pop(other, {}).items():
                    files[file] = [one + more for one, more in zip(files.get(file, [0] * 4), counts)]
            events = []
            if catalog.changes and any(other in catalog.changes for other in xids):
                events = catalog.commit(xids)
                ranking.tables.clear()
            if when > until + SKEW and not unnamed:
                break
            if not since <= when <= until:
                continue
            is_partial = horizon is None or precedes(xids[0], horizon)
            if is_partial and (not ranking.partial or precedes(xids[0], ranking.partial)):
                ranking.partial = xids[0]
            if files or events:
                transaction = (reader.lsn(at), xids[0], when, files, events, is_partial)
                if not ranking.offer(transaction):
                    marshal.dump(transaction, waiting)
                    unnamed += 1
        elif manager == XACT and operation in ABORTS:
            for other in ending(data, at, length, xid, info)[1]:
                running.pop(other, None)
                catalog.changes.pop(other, None)
        elif manager == XLOG and info & 0xF0 in CHECKPOINTS:
            redo, next_xid = struct.unpack_from("<Q16xI", main_of(data, at, length))
            if redo // SEGMENT >= max(start, unbroken_from(number)):
                horizon = next_xid if horizon is None or precedes(next_xid, horizon) else horizon
        elif manager == STANDBY and info & 0xF0 == RUNNING_XACTS:
            next_xid, oldest = struct.unpack_from("<12xII", main_of(data, at, length))
            horizon = next_xid if horizon is None else horizon
            # A crash ends transactions without a record.
            for kept in (running, catalog.changes):
                for other in [other for other in kept if precedes(other, oldest)]:
                    del kept[other]
        elif manager in (XLOG, RELMAP):
            catalog.follow(*parse(data, at, length), xid, info, manager)
    waiting.seek(0)
    for _ in range(unnamed):
        ranking.offer(marshal.load(waiting), True)
    return ranking


def transactions(query):
    def is_recent(number):
        return (uploaded_at(segment_name(number)) or query["since"]) >= query["since"] - SKEW

    first = NUMBERS[min(bisect.bisect_left(NUMBERS, True, key=is_recent), len(NUMBERS) - 1)]
    start = start_before(first - 1)
    start = unbroken_from(first) if start is None else start
    catalog, backup, has_names = Catalog(), query.get("backup"), True
    catalog.learn_live(query["databases"])
    if backup:
        start = min(start, backup["segment"])
        stretches(first)
        has_names = learn_backup(catalog, backup["id"], backup["seconds"])
    ranking = scan(catalog, query, start)
    earlier = start_before(start, ranking.partial) if ranking.partial else None
    if earlier is None and ranking.partial:
        earlier = unbroken_from(start)
    if earlier is not None and earlier < start:
        start = earlier
        catalog.changes.clear()
        ranking = scan(catalog, query, start)
    tables = catalog.tables()
    unknown = [name for name in query["tables"] if not any(is_named(catalog, *table, name) for table in tables)]
    return {
        "listed": [ranking.describe(transaction) for transaction in ranking.listed()],
        "losses": ranking.counts[0],
        "total": sum(ranking.counts),
        "chart": ranking.chart,
        "firstSegment": start,
        "hasNames": has_names,
        "unread": ranking.unread,
        "databases": [name for (kind, _, _), (name, _) in catalog.known.items() if kind == DATABASE],
        "unknownTables": unknown,
        "tables": sorted({catalog.name(database, table.oid) for database, table in tables}) if unknown else [],
    }
`;
