// How the claims that hold dumps of a replica's persistent schemas are known.

/** Its value is the replica. Not `keelson.dev/replica`, which the copies' own claims have. */
export const DUMP_LABEL = 'keelson.dev/dump-of';
/** Never rendered: what the claim holds, once the dump is whole. */
export const DUMP_ANNOTATION = 'keelson.dev/dump';
