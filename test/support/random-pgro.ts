import { type Dice, image, key, noted, placement, resources, workload } from './random-parts';

/** `canopy` adds a canopy source, which is refused beside a worklist that Keelson owns. */
export function pgroSections(dice: Dice, { canopy = false } = {}): Record<string, any> {
  const { some, pick, flag, text } = dice;
  const replica = (source: object) => ({
    namespace: pick('shop', 'copies'),
    intent: pick('verify', 'analytics-dev', 'analytics-dbt'),
    source,
    ...some({
      storageClass: 'slow',
      placement: placement(dice),
      parameters: { work_mem: '64MB', application_name: text() },
      protect: flag(),
      overrides: noted('PostgresPhysicalReplica', dice),
    }),
  });
  const snapshotFilter = some({
    tags: { area: text() },
    hostPattern: 'db-*',
    descriptionPattern: text(),
    pathPattern: '/D/*',
  });
  const fromCanopy = {
    group: '22222222-2222-2222-2222-222222222222',
    type: 'tamanu-postgres',
    ...some({ server: '33333333-3333-3333-3333-333333333333' }),
  };
  return {
    replicas: {
      'from-kopia': replica({
        kopiaSecret: 'kopia',
        ...some({ namespace: 'vault', snapshotFilter }),
      }),
      ...(canopy && { 'from-canopy': replica({ canopy: fromCanopy }) }),
    },
    ...(canopy && {
      canopy: { url: 'https://canopy.example.org', ...some({ secret: 'canopy', report: flag() }) },
    }),
    replicaOperator: {
      ...workload(dice, 'pgro'),
      mayDropSchemas: canopy ? 'all' : pick<unknown>('all', ['dbt']),
      ...some({
        external: pick(false, false, true),
        namespace: 'restores',
        kopiaImage: image('kopia'),
        maxConcurrentRestores: 3,
        deviceCertificateSecret: 'device',
        tailscale: some({
          authKey: key('tailscale'),
          hostname: 'restores',
          image: image('tailscale'),
          resources: resources(dice),
        }),
        overrides: noted('Deployment', dice),
      }),
    },
  };
}
