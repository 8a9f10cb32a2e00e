import { type Dice, image, noted, placement, resources } from './random-parts';
import { pgroSections } from './random-pgro';
import { worklistSections } from './random-worklist';

const UUID = '11111111-1111-1111-1111-111111111111';

function intent(dice: Dice): object {
  const { some, pick, text } = dice;
  return {
    ...some({
      resources: resources(dice),
      storage: '30Gi',
      storageMaximum: '1Ti',
      minimumLifetime: pick('0', '90m'),
      grace: '30s',
      serviceAnnotations: { 'example.org/note': `{name} ${text()}` },
      schedule: pick('H 3 * * *', '@daily', '*/10 * * * *'),
    }),
    ...pick<object>(
      { persistentSchemas: [], ephemeral: dice.flag(), readOnly: dice.flag() },
      { persistentSchemas: [text()], ephemeral: false, readOnly: true },
    ),
  };
}

function replica(dice: Dice, source: object): object {
  const { some, pick, flag, text } = dice;
  return {
    namespace: pick('analytics', 'shop'),
    intent: pick('verify', 'analytics-dev', 'analytics-dbt', 'own'),
    source: { ...source, ...some({ backup: '20261224T030000' }) },
    ...(flag() && intent(dice)),
    ...some({
      storageClass: 'slow',
      placement: placement(dice),
      parameters: { work_mem: '64MB', application_name: text() },
      checks: ['select true', { sql: text(), database: text() }],
      discardSchemas: ['old'],
      timeoutMinutes: 30,
      carryMinutes: 10,
      overdueAfter: '3d',
      physicalChecks: flag(),
      window: '3d',
      reportAs: { replicaId: UUID, serverId: UUID, group: UUID, type: text() },
      protect: flag(),
      overrides: noted('Cluster', dice),
    }),
  };
}

/** Replicas on either engine, beside the sections drawn so far. */
export function replicaSections(dice: Dice, file: Record<string, any>): object {
  const { some, flag, text } = dice;
  const endpoint = () => ({ url: 'https://hooks.example.org/a', ...some({ secret: 'hook' }) });
  const archive = {
    archive: { store: 'other', serverName: 'old', ...some({ path: 'elsewhere' }) },
    postgres: '16.14',
    ...some({
      image: image('postgresql').replace('1.2', '16.14'),
      applicationDatabase: text(),
      size: '10Gi',
    }),
  };
  const ours = {
    'from-archive': replica(dice, archive),
    ...(file.databases.orders.backup && {
      'a-replica-with-the-longest-name-allowed-1': replica(dice, { database: 'orders' }),
    }),
  };
  const own = {
    intents: { own: { ...intent(dice), ...some({ extends: 'analytics-dbt' }) } },
    ...some({ canopy: { ...endpoint(), ...some({ report: flag() }) } }),
    sync: {
      ...some({ namespace: 'drills', maxInFlight: 3, webhooks: { chat: endpoint() } }),
      ...(file.commandImage &&
        flag() && {
          schedule: '*/5 * * * *',
          // A replica may be beside the database.
          namespace: 'shop',
          ...some({
            resources: resources(dice),
            placement: placement(dice),
            overrides: noted('CronJob', dice),
          }),
        }),
    },
  };
  const worklist = worklistSections(dice);
  const pgro = pgroSections(dice, { canopy: !worklist.worklist });
  const replicas = { ...ours, ...pgro.replicas, ...worklist.replicas };
  return { ...own, ...pgro, ...worklist, replicas };
}
