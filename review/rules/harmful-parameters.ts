// The changes to a parameter that are known to do harm, and what they do.
import { RECOVERY_LIMITS } from '../../charts/postgres/checks/recovery-limits';
import { archiveOf } from '../../upstream/cnpg/cluster-manifest';
import { MEGABYTE, MINUTE, SECOND } from '../../upstream/postgres/parameter-values';
import type { Risk } from '../change';
import {
  audited,
  becomes,
  type Condition,
  falls,
  hasStandbys,
  tightens,
  tlsVersion,
  weakensTo,
} from './parameter-conditions';

/** Names, then when the harm is done, its rank, what follows, and the way around it. */
type Harm = readonly [names: string, when: Condition, risk: Risk, effect: string, advice?: string];

export const WAITS_FOR_NO_REPLICA =
  'commits wait for no replica, so a failover can lose some that clients were told had succeeded';
const FOR_ONE_SESSION = 'To salvage damaged data, set it for one session, on a copy.';
const BARE_NUMBER = 'A number without a unit counts milliseconds.';
const LOWERED =
  'the limit is lower, so a replica that still has WAL to replay does not start until it has ' +
  'the old value again. The primary restarts first, with no switchover';
const CATCH_UP = 'Apply it while no replica lags, and take a backup afterwards.';

/** The first that applies counts. */
export const HARMS: readonly Harm[] = [
  [
    'fsync',
    becomes('off'),
    'data-loss',
    'a power cut or a crash of the node can corrupt the data beyond repair',
    'For faster commits without corruption, turn off synchronous_commit instead.',
  ],
  [
    'full_page_writes',
    becomes('off'),
    'data-loss',
    'a page that a crash tears cannot be repaired, and a failed primary cannot rejoin by pg_rewind',
    'To write less WAL, turn on wal_compression instead.',
  ],
  [
    'zero_damaged_pages',
    becomes('on'),
    'data-loss',
    'a damaged page is wiped, with every row on it, as soon as it is read',
    FOR_ONE_SESSION,
  ],
  [
    'ignore_checksum_failure',
    becomes('on'),
    'data-loss',
    'corrupt pages are read as if they were sound, and the damage spreads',
    FOR_ONE_SESSION,
  ],
  [
    'ignore_invalid_pages',
    becomes('on'),
    'data-loss',
    'a recovery skips the WAL that it cannot apply, and so loses or corrupts rows',
    'To salvage damaged data, set it on a copy.',
  ],
  [
    'synchronous_commit',
    becomes('off'),
    'durability',
    'commits wait for neither the disk nor a replica, so a crash or a failover can lose some ' +
      'that clients were told had succeeded',
    'Set it only for the roles or transactions that can bear the loss.',
  ],
  ['synchronous_commit', weakensTo('local'), 'durability', WAITS_FOR_NO_REPLICA],
  [
    'synchronous_commit',
    weakensTo('remote_write'),
    'durability',
    "commits no longer wait for a replica's disk, so a power cut on both nodes can lose some",
  ],
  [
    'archive_timeout',
    (name, { is, after }) => archiveOf(after) && is.amount(name) === 0,
    'durability',
    'commits stay unarchived until a WAL segment fills, so a restore can lose hours or days of them',
  ],
  [
    'archive_timeout',
    (name, { was, is, after }) =>
      archiveOf(after) && is.amount(name) > Math.max(5 * MINUTE, was.amount(name) || Infinity),
    'durability',
    'commits can stay unarchived for that long, and a restore then loses them',
  ],
  [
    'session_replication_role',
    becomes('replica'),
    'disruption',
    'triggers stop firing, and foreign keys are no longer checked',
  ],
  [
    'max_connections',
    (name, transition) => falls(name, transition) && hasStandbys(transition),
    'disruption',
    `clients beyond that number are turned away. Also, ${LOWERED}`,
    CATCH_UP,
  ],
  ['max_connections', falls, 'disruption', 'clients beyond the lower number are turned away'],
  [
    'max_prepared_transactions',
    becomes(0),
    'disruption',
    'PREPARE TRANSACTION fails, and the lower limit keeps a server from starting while it has a ' +
      'prepared transaction or older WAL to replay',
  ],
  [
    RECOVERY_LIMITS.join(' '),
    (name, transition) => falls(name, transition) && hasStandbys(transition),
    'redundancy',
    LOWERED,
    CATCH_UP,
  ],
  [
    'max_replication_slots max_active_replication_origins',
    falls,
    'disruption',
    'PostgreSQL does not start if it has more of them than the lower limit',
    'Count pg_replication_slots and pg_replication_origin first.',
  ],
  [
    'wal_level',
    (name, { was, is }) => was.value(name) === 'logical' && is.value(name) === 'replica',
    'disruption',
    'logical replication stops, and PostgreSQL does not start while a logical slot exists',
    'Drop every logical slot first.',
  ],
  ['default_transaction_read_only', becomes('on'), 'disruption', 'the writes of clients fail'],
  [
    'default_transaction_isolation',
    becomes('serializable'),
    'disruption',
    'queries on replicas fail, and clients must retry the transactions that conflict',
  ],
  ['exit_on_error', becomes('on'), 'disruption', 'any error ends its connection'],
  [
    'autovacuum track_counts',
    becomes('off'),
    'disruption',
    'tables are no longer vacuumed or analysed, so they bloat, and queries slow down',
  ],
  [
    'autovacuum_naptime',
    (name, { was, is }) => is.amount(name) > Math.max(60 * MINUTE, was.amount(name)),
    'disruption',
    'tables wait that long to be vacuumed or analysed, so they bloat, and queries slow down',
  ],
  [
    'statement_timeout transaction_timeout',
    tightens(0, 2 * SECOND),
    'disruption',
    'ordinary queries are cancelled',
    BARE_NUMBER,
  ],
  [
    'lock_timeout',
    tightens(0, 100),
    'disruption',
    'a statement fails as soon as it has to wait for another',
    BARE_NUMBER,
  ],
  [
    'idle_in_transaction_session_timeout idle_session_timeout',
    tightens(0, 2 * SECOND),
    'disruption',
    'clients are cut off between two statements',
    BARE_NUMBER,
  ],
  [
    'temp_file_limit',
    tightens(-1, 10 * MEGABYTE),
    'disruption',
    'a query that sorts more than fits in memory fails',
  ],
  ['cron.launch_active_jobs', becomes('off', 'false'), 'disruption', 'the jobs of pg_cron stop'],
  [
    'wal_sender_timeout wal_receiver_timeout',
    tightens(0, SECOND),
    'redundancy',
    'replicas are cut off at the shortest delay',
    BARE_NUMBER,
  ],
  [
    'max_slot_wal_keep_size',
    tightens(-1),
    'redundancy',
    'a replica or a subscriber that falls further behind loses its slot, and may have to start anew',
  ],
  [
    'idle_replication_slot_timeout',
    tightens(0),
    'redundancy',
    'a replica or a subscriber that is away for longer loses its slot, and may have to start anew',
  ],
  [
    'max_standby_streaming_delay max_standby_archive_delay',
    (name, transition) => transition.is.amount(name) === -1 && hasStandbys(transition),
    'redundancy',
    'one query can hold a replica back for good, and a failover then waits for it to catch up',
  ],
  [
    'password_encryption',
    becomes('md5'),
    'exposure',
    'new passwords are stored as MD5 hashes, which are quick to crack and enough to log in with',
  ],
  ['scram_iterations', falls, 'exposure', 'the hashes of new passwords are quicker to crack'],
  [
    'ssl_min_protocol_version',
    (_name, { was, is }) => tlsVersion(is) < tlsVersion(was),
    'exposure',
    'clients may connect with an older and weaker TLS',
  ],
  [
    'ssl_min_protocol_version',
    (_name, { was, is }) => tlsVersion(is) > tlsVersion(was),
    'disruption',
    'clients that have only an older TLS can no longer connect',
  ],
  [
    'lo_compat_privileges',
    becomes('on'),
    'exposure',
    'every role can read and write any large object',
  ],
  [
    'standard_conforming_strings',
    becomes('off'),
    'exposure',
    'a backslash in quoted text becomes an escape, which opens careless clients to SQL injection',
  ],
  [
    'backslash_quote',
    becomes('on'),
    'exposure',
    'clients in some encodings are open to SQL injection',
  ],
  [
    'pgaudit.log',
    (name, { was, is }) =>
      audited(was.text(name)).some((one) => !audited(is.text(name)).includes(one)),
    'exposure',
    'statements that were audited are no longer audited',
  ],
];
