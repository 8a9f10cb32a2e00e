/**
 * Checks what recovery would: each page's header, and each record's CRC. Python has no CRC-32C,
 * but Barman's library for Google Cloud brings one into the sidecar image.
 */
export const CHECK_SCRIPT = String.raw`
LONG_HEADER, KNOWN_FLAGS = 0x2, 0xF


class Checker:
    """Follows one unbroken run of segments. A record may go on into the next."""

    def __init__(self, query):
        self.query = query
        # Of the unfinished record: its bytes so far, how many it lacks, and its first segment.
        self.parts = self.lacking = self.began = None
        self.first_commit = self.last_commit = None

    def damage_in(self, number, segment):
        """The segments in which a fault lies. That of a record may be in any that the record spans."""
        from google_crc32c import value as crc_of

        self.first_commit, base = None, number * SEGMENT
        own = (int(self.query["systemId"]), SEGMENT, PAGE)
        if len(segment) != SEGMENT or struct.unpack_from("<QII", segment, 24) != own:
            return [number]
        parts, lacking, timeline, until = self.parts, self.lacking, 1, int(self.query["until"]) - base
        for page in range(0, SEGMENT, PAGE):
            magic, flags, own_timeline, address, rest = struct.unpack_from("<HHIQI", segment, page)
            if MAJORS.get(magic) != major or address != base + page or flags & ~KNOWN_FLAGS:
                return [number]
            if bool(flags & LONG_HEADER) == bool(page) or not timeline <= own_timeline <= TIMELINES[number]:
                return [number]
            timeline, at, end = own_timeline, page + (24 if page else 40), page + PAGE
            if lacking is None or flags & ABANDONS:
                parts, lacking = None, rest if flags & CONTINUES else 0
            elif bool(flags & CONTINUES) != bool(lacking) or lacking and rest != lacking:
                return range(self.began or number, number + 1)
            while at < end:
                if not lacking:
                    parts, lacking, self.began = [], number_at(segment, at), number
                    if lacking < 24:
                        return [number]
                piece = segment[at : min(at + lacking, end)]
                at, lacking = at + (len(piece) + 7 & ~7), lacking - len(piece)
                if parts is None:
                    # Its start was not read. If it is a switch, nothing follows.
                    if not page and rest < 24 and not any(segment[at : at + 24]):
                        self.parts, self.lacking, self.began = None, 0, None
                        return []
                    continue
                parts.append(piece)
                if lacking:
                    break
                record = b"".join(parts)
                if crc_of(record[24:] + record[:20]) != number_at(record, 20):
                    return range(self.began, number + 1)
                self.began = None
                if record[17] == XACT and record[16] & 0x70 in COMMITS:
                    self.first_commit = self.first_commit or record
                    if at <= until:
                        self.last_commit = record
                elif record[17] == XLOG and record[16] & 0xF0 == SWITCH:
                    self.parts, self.lacking = None, 0
                    return []
        self.parts, self.lacking = parts, lacking
        return []


def time_of(commit):
    return number_at(main_of(commit, 0, len(commit)), 0, "<q")


def check(query):
    global major
    major = query["major"]
    if major not in MAJORS.values():
        raise Refusal("WrongMajorVersion", "this Keelson cannot read the WAL of PostgreSQL %d" % major)

    def fetched(number):
        name = segment_name(number)
        return read_segment(name), number >= query["measureFrom"] and uploaded_at(name)

    deadline, bad, waits, commits, ranges = time.monotonic() + query["seconds"], set(), [], [], []
    for first, last in query["ranges"]:
        numbers, checker, read, previous = [n for n in NUMBERS if first <= n <= last], None, 0, None
        for number, (segment, uploaded) in prefetched(numbers, AHEAD, fetched):
            if time.monotonic() > deadline:
                break
            if not checker or previous != number - 1:
                checker = Checker(query)
            read, previous = read + 1, number
            report("checking WAL %s, %d of %d" % (segment_name(number), read, len(numbers)))
            # Retention may have deleted it since the listing. The next listing shows a real gap.
            damage = [] if segment is None else checker.damage_in(number, segment)
            bad.update(damage)
            if damage or segment is None:
                checker = None
                continue
            if uploaded and checker.first_commit:
                waits.append(max(0, uploaded - time_of(checker.first_commit)) / 1e6)
            if checker.last_commit:
                commits = [max([time_of(checker.last_commit), *commits])]
        ranges.append({"read": read, "through": previous, "isWhole": read == len(numbers)})
    longest, last_commit = max(waits, default=None), max(commits, default=None)
    return {"ranges": ranges, "damaged": sorted(bad), "longestWait": longest, "lastCommit": last_commit}
`;
