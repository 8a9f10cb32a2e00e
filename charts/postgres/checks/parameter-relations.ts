// Parameters that contradict each other, or the Cluster's instances.
import { plural } from '../../../core/problem';
import { warnWhen, when } from '../../checks/rendered';
import { fieldOf, type ParameterRule } from './parameter-rule';

const MOST_PROCESSES = 2 ** 18 - 1;
const SLOTS = 'spec.replicationSlots.highAvailability';

const connections: ParameterRule = (parameters) => {
  const most = parameters.amount('max_connections');
  const reserves = ['superuser_reserved_connections', 'reserved_connections'].filter(
    (name) => parameters.amount(name) > 0,
  );
  const sum = (names: string[]): number =>
    names.reduce((total, name) => total + (parameters.amount(name) || 0), 0);
  const workers = parameters.definition('autovacuum_worker_slots')
    ? 'autovacuum_worker_slots'
    : 'autovacuum_max_workers';
  const others = [workers, 'max_worker_processes', 'max_wal_senders'];
  return [
    ...when(
      sum(reserves) >= most,
      fieldOf(parameters, 'max_connections', ...reserves),
      `max_connections ${most} is not above the ${sum(reserves)} of ${reserves.join(' and ')}, ` +
        'so PostgreSQL would not start; raise it, or reserve fewer',
    ),
    ...when(
      most + sum(others) >= MOST_PROCESSES,
      fieldOf(parameters, 'max_connections', ...others),
      `max_connections, ${others.join(', ')} add up to more than the ${MOST_PROCESSES} ` +
        'processes that PostgreSQL allows; lower them',
    ),
    ...warnWhen(
      parameters.amount('autovacuum_max_workers') > parameters.amount('autovacuum_worker_slots'),
      fieldOf(parameters, 'autovacuum_max_workers', 'autovacuum_worker_slots'),
      `only ${parameters.shown(workers)} autovacuum workers would run; raise ${workers}`,
    ),
  ];
};

const replicas: ParameterRule = (parameters, { spec }) => {
  const count = spec.instances - 1;
  if (count === 0) return [];
  const senders = parameters.amount('max_wal_senders');
  const slots = parameters.amount('max_replication_slots');
  const all = plural(count, 'replica');
  return [
    ...when(
      senders < count,
      fieldOf(parameters, 'max_wal_senders'),
      `max_wal_senders ${senders} is too few for ${all}, since each needs a sender; ` +
        `set it to ${count + 2} or more`,
    ),
    ...warnWhen(
      senders === count,
      fieldOf(parameters, 'max_wal_senders'),
      `max_wal_senders ${senders} leaves none spare beside ${all}, and cloning one takes two; ` +
        `set it to ${count + 2} or more`,
    ),
    ...when(
      slots < count && spec.replicationSlots?.highAvailability?.enabled !== false,
      fieldOf(parameters, 'max_replication_slots'),
      `max_replication_slots ${slots} is too few for ${all}, since each needs a slot; ` +
        `set it to ${count} or more`,
    ),
    ...when(
      parameters.value('wal_log_hints') === 'off',
      fieldOf(parameters, 'wal_log_hints'),
      `"off" keeps a failed primary from rejoining ${spec.instances} instances; remove it`,
    ),
  ];
};

const walLevel: ParameterRule = (parameters, { metadata, spec: { instances, replica } }) => {
  if (parameters.value('wal_level') !== 'minimal') return [];
  const unarchived = metadata.annotations?.['cnpg.io/skipWalArchiving'] === 'enabled';
  const alone = unarchived && instances === 1 && !replica?.enabled;
  return [
    ...when(
      !alone || parameters.text('max_wal_senders') !== '0',
      fieldOf(parameters, 'wal_level'),
      '"minimal" allows neither archiving nor replicas; use "replica" or "logical"',
    ),
    ...when(
      parameters.value('summarize_wal') === 'on',
      fieldOf(parameters, 'summarize_wal'),
      'keeps PostgreSQL from starting while wal_level is "minimal"; remove one of them',
    ),
  ];
};

const STAGE_STATISTICS = ['log_parser_stats', 'log_planner_stats', 'log_executor_stats'];

const contradictions: ParameterRule = (parameters) => {
  const [least = '', most = ''] = ['min', 'max'].map((end) =>
    String(parameters.value(`ssl_${end}_protocol_version`) ?? ''),
  );
  const stage = STAGE_STATISTICS.find((name) => parameters.value(name) === 'on');
  return [
    ...when(
      most !== '' && least > most,
      fieldOf(parameters, 'ssl_max_protocol_version'),
      `${most} is below the ssl_min_protocol_version of ${least}, so PostgreSQL would not start; ` +
        'lower that too, or remove this',
    ),
    ...when(
      stage && parameters.value('log_statement_stats') === 'on',
      fieldOf(parameters, 'log_statement_stats'),
      `cannot be on together with ${stage}; remove one of them`,
    ),
    ...when(
      parameters.value('archive_library') && parameters.definition('archive_library'),
      fieldOf(parameters, 'archive_library'),
      'stops all archiving, since CloudNativePG sets archive_command; remove it, and use "backup"',
    ),
  ];
};

const failoverSlots: ParameterRule = (parameters, { spec }) => {
  const slots = spec.replicationSlots?.highAvailability;
  const given = spec.postgresql?.parameters ?? {};
  // The operator looks for these in lower case only.
  const needs = (name: string, what: string): ReturnType<ParameterRule> =>
    when(
      !(name in given) || parameters.value(name) === 'off',
      fieldOf(parameters, name),
      `is off, but ${what} needs it; set it to true`,
    );
  if (Object.keys(given).some((key) => key.startsWith('pg_failover_slots.'))) {
    return [
      ...needs('hot_standby_feedback', 'pg_failover_slots'),
      ...when(slots?.enabled === false, SLOTS, 'is off, but pg_failover_slots needs it; remove it'),
    ];
  }
  if (!slots?.synchronizeLogicalDecoding) return [];
  if (parameters.version.major < 17) {
    return when(true, SLOTS, 'needs PostgreSQL 17; upgrade, or use pg_failover_slots');
  }
  return [
    ...needs('hot_standby_feedback', 'synchronizeLogicalDecoding'),
    ...needs('sync_replication_slots', 'synchronizeLogicalDecoding'),
    ...warnWhen(
      parameters.value('wal_level') === 'replica',
      fieldOf(parameters, 'wal_level'),
      '"replica" keeps synchronizeLogicalDecoding from working; remove it',
    ),
  ];
};

export const RELATION_RULES = [connections, replicas, walLevel, contradictions, failoverSlots];
