/** With no server to ask, reads the catalogs out of a base backup, which has no index of its files. */
export const BACKUP_NAMES_SCRIPT = String.raw`
CATALOG_FILE = re.compile(r"(?:^|/)(global|\d+)/(\d+|pg_filenode\.map)(?:\.\d+)?$")
NAMING = (CLASS, INHERITS, NAMESPACE)


def learn_backup(catalog, backup, seconds):
    """False if it ran out of time."""
    deadline, read, mapped = time.monotonic() + seconds, {}, set()

    def has(database, wanted):
        files = [file for file, oid in catalog.catalogs.items() if oid == wanted]
        return database in mapped and any(file in read for file in files if file & 0xFFFFFFFF == database)

    def is_complete():
        databases = [
            oid
            for (kind, _, oid), (name, trust) in catalog.known.items()
            if kind == DATABASE and trust > STALE and not name.startswith("template")
        ]
        return has(0, DATABASE) and all(has(oid, kind) for oid in databases for kind in NAMING)

    # Where a rewritten catalog lies may be learnt only after its file has gone by.
    while True:
        count, passed = len(read) + len(mapped), 0
        for path, size, stream in backup_files(backup):
            passed += size
            report("reading the names of tables from backup %s: %d MiB" % (backup, passed >> 20))
            if time.monotonic() > deadline:
                return False
            match = CATALOG_FILE.search(path)
            if not match:
                continue
            database = 0 if match[1] == "global" else int(match[1])
            if not match[2].isdigit():
                catalog.learn_map(database, stream().read())
                mapped.add(database)
            elif catalog.catalogs[file_of(database, int(match[2]))] in (DATABASE, *NAMING):
                file, content = file_of(database, int(match[2])), stream()
                for _ in range(size // PAGE):
                    catalog.learn_page(file, content.read(PAGE))
                read[file] = True
                # A full file goes on in another.
                if size == 2**30:
                    continue
            else:
                continue
            if is_complete():
                return True
        if len(read) + len(mapped) == count:
            return True
`;
