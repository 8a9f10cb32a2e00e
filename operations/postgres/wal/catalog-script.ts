/**
 * Names the files that WAL records change, and says what a transaction did to whole tables. It
 * follows a few catalogs' rows through the WAL, from the page images that each checkpoint causes.
 */
export const CATALOG_SCRIPT = String.raw`
import re
from collections import namedtuple

ATTRIBUTE, CLASS, DATABASE, INHERITS, NAMESPACE = 1249, 1259, 1262, 2611, 2615
FOLLOWED = (ATTRIBUTE, CLASS, DATABASE, INHERITS, NAMESPACE)
FIRST_USER_OID = 16384
# How far a row is trusted: it looks deleted, it looks current, or it is known to be.
STALE, LIKELY, CERTAIN = 0, 1, 2

Relation = namedtuple("Relation", "oid name schema filenode tablespace kind is_temporary")


def file_of(database, filenode):
    return database | filenode << 32


def name_at(row, at=4):
    return row[at : at + 64].split(b"\0", 1)[0].decode(errors="replace")


def relation_of(row):
    persistence, kind = row[118:120] if major >= 18 else row[114:116]
    oid, schema, filenode, tablespace = struct.unpack_from("<I64xI16xII", row)
    return Relation(oid, name_at(row), schema, filenode, tablespace, chr(kind), chr(persistence) == "t")


def rewritten_by(relation):
    """A rewrite fills a table of this name, and then swaps the files."""
    match = re.fullmatch(r"pg_temp_(\d+)", relation.name)
    return match and int(match[1])


def rows_of(page):
    for offset in range(1, (number_at(page, 12, "<H") - 24) // 4 + 1):
        pointer = number_at(page, 20 + 4 * offset)
        if pointer >> 15 & 3 == 1:
            row = page[pointer & 0x7FFF :][: pointer >> 17]
            xmax, mask, start = struct.unpack_from("<4xI12xHB", row)
            yield offset, row[start:], LIKELY if not xmax or mask & 0x0880 else STALE


def quoted(name):
    return name if re.fullmatch(r"[a-z_][a-z0-9_$]*", name) else '"%s"' % name.replace('"', '""')


class Catalogs(dict):
    """By file, the followed catalog that it holds, or 0."""

    def __missing__(self, file):
        self[file] = file >> 32 if file >> 32 in FOLLOWED else 0
        return self[file]


class Catalog:
    def __init__(self):
        self.catalogs, self.pages, self.changes = Catalogs(), {}, {}
        # By file, its relation's OID. The others are by database and OID.
        self.owners, self.known, self.parents = {}, {}, {}

    def know(self, key, value, trust):
        if trust >= self.known.get(key, (None, STALE))[1]:
            self.known[key] = (value, trust)

    def get(self, catalog, database, oid):
        return self.known.get((catalog, database, oid), (None,))[0]

    def learn_file(self, database, filenode, oid):
        self.owners[file_of(database, filenode)] = oid
        if oid in FOLLOWED:
            self.catalogs[file_of(database, filenode)] = oid

    def learn_relation(self, database, relation, trust):
        if relation.is_temporary or relation.kind not in "rptm":
            return
        target = rewritten_by(relation)
        if relation.filenode:
            self.learn_file(database, relation.filenode, target or relation.oid)
        if not target:
            self.know((CLASS, database, relation.oid), relation, trust)

    def learn(self, catalog, database, row, trust):
        if catalog == CLASS:
            self.learn_relation(database, relation_of(row), trust)
        elif catalog == INHERITS:
            self.parents[database, number_at(row, 0)] = number_at(row, 4)
        elif catalog != ATTRIBUTE:
            self.know((catalog, database, number_at(row, 0)), name_at(row), trust)

    def learn_page(self, file, page):
        rows = {}
        for offset, row, trust in rows_of(page):
            self.learn(self.catalogs[file], file & 0xFFFFFFFF, row, trust)
            rows[offset] = row
        return rows

    def learn_map(self, database, content):
        """The catalogs that pg_class itself needs have their filenodes in a file."""
        for oid, filenode in struct.iter_unpack("<II", content[8:][: 8 * number_at(content, 4)]):
            self.learn_file(database, filenode, oid)

    def learn_live(self, databases):
        for database in databases:
            oid = database["oid"]
            self.know((DATABASE, 0, oid), database["name"], CERTAIN)
            for table, name, schema, schema_name, filenode, kind, parent in database["relations"]:
                relation = Relation(table, name, schema, filenode, 0, kind, False)
                self.learn_relation(0 if table == DATABASE else oid, relation, CERTAIN)
                self.know((NAMESPACE, oid, schema), schema_name, CERTAIN)
                if parent:
                    self.parents[oid, table] = parent

    def follow(self, blocks, main, xid, info, manager):
        if manager == RELMAP:
            return self.learn_map(number_at(main, 0), main[12:])
        for block in blocks.values():
            if block.image and block.is_main_fork and self.catalogs[block.file]:
                self.pages[block.file, block.number] = self.learn_page(block.file, page_of(block))
        block, operation = blocks.get(0), info & 0x70
        if not block or not self.catalogs[block.file]:
            return
        page = self.pages.setdefault((block.file, block.number), {})
        if manager == HEAP2 and operation == MULTI_INSERT:
            at = 0
            for offset in offsets_of(main, info):
                if not block.image:
                    size, start = struct.unpack_from("<H4xB", block.data, at)
                    page[offset] = block.data[at + 7 + start - 23 : at + 7 + size]
                    at = (at + 7 + size + 1) & ~1
                self.record(xid, block, None, page[offset])
        elif manager != HEAP:
            return
        elif operation == INSERT:
            offset = number_at(main, 0, "<H")
            if not block.image:
                page[offset] = block.data[5 + block.data[4] - 23 :]
            self.record(xid, block, None, page[offset])
        elif operation in (DELETE, UPDATE, HOT_UPDATE):
            old_page = self.pages.get((block.file, blocks.get(1, block).number), {})
            old, new = old_page.get(number_at(main, 4, "<H")), None
            if old is not None and operation != DELETE:
                offset = number_at(main, 12, "<H")
                if not block.image:
                    page[offset] = updated(old, block.data, main[7])
                new = page[offset]
            self.record(xid, block, old, new)

    def record(self, xid, block, old, new):
        change = (self.catalogs[block.file], block.file & 0xFFFFFFFF, old, new)
        self.changes.setdefault(xid, []).append(change)

    def commit(self, xids):
        """What they did to whole tables: each event is a word, a database, an OID and a detail."""
        events = []
        for xid in xids:
            for catalog, database, old, new in self.changes.pop(xid, ()):
                if new or old:
                    self.learn(catalog, database, new or old, CERTAIN)
                events += events_of(catalog, database, old, new)
        passing = {(database, oid) for word, database, oid, _ in events if word == "created"}
        rewritten = {(database, filenode) for word, database, _, filenode in events if word == "rewritten"}
        gone = {(database, oid) for word, database, oid, _ in events if word == "dropped"}
        return [
            (word, database, oid, detail)
            for word, database, oid, detail in events
            if (database, oid) not in (gone if word == "created" else passing)
            and not (word == "truncated" and (database, detail) in rewritten)
        ]

    def name(self, database, oid):
        relation = self.get(CLASS, database, oid)
        if not relation:
            return "(table %d)" % oid
        schema = self.get(NAMESPACE, database, relation.schema)
        return "%s.%s" % (quoted(schema) if schema else "(schema %d)" % relation.schema, quoted(relation.name))

    def tables(self):
        return [
            (database, relation)
            for (catalog, database, oid), (relation, _) in self.known.items()
            if catalog == CLASS and oid >= FIRST_USER_OID and relation.kind in "rp"
        ]

    def lineage(self, database, oid):
        """A table, and the partitioned ones above it."""
        line = [oid]
        while True:
            parent = self.get(CLASS, database, self.parents.get((database, line[-1])))
            if not parent or parent.kind != "p" or parent.oid in line:
                return line
            line.append(parent.oid)


def updated(old, data, flags):
    """An UPDATE within a page leaves out what the two rows begin and end with."""
    has_prefix, has_suffix = bool(flags & 0x20), bool(flags & 0x40)
    prefix = number_at(data, 0, "<H") if has_prefix else 0
    suffix = number_at(data, 2 * has_prefix, "<H") if has_suffix else 0
    at = 2 * (has_prefix + has_suffix)
    return old[:prefix] + data[at + 5 + data[at + 4] - 23 :] + old[len(old) - suffix :]


def events_of(catalog, database, old, new):
    if not old and not new:
        yield "unread", database, catalog, None
    elif catalog == DATABASE and not new:
        yield "dropsDatabase", number_at(old, 0), 0, None
    elif catalog == ATTRIBUTE and old and new:
        if name_at(new) != name_at(old) and name_at(new).startswith("........pg.dropped."):
            yield "droppedColumn", database, number_at(old, 0), name_at(old)
    elif catalog == CLASS:
        before, after = old and relation_of(old), new and relation_of(new)
        relation = before or after
        if relation.is_temporary or relation.kind not in "rpm":
            return
        if rewritten_by(relation):
            if not before:
                yield "rewritten", database, rewritten_by(relation), relation.filenode
        elif not before or not after:
            yield "dropped" if before else "created", database, relation.oid, None
        elif before.filenode != after.filenode and before.tablespace == after.tablespace:
            yield "truncated", database, relation.oid, after.filenode
`;
