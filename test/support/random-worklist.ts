import { type Dice, image, placement } from './random-parts';

const SERVER = '33333333-3333-3333-3333-333333333333';

/** Its file is not read here, so this exercises the settings and yields no replica. */
export function worklistSections(dice: Dice): Record<string, any> {
  const { some, pick, text } = dice;
  const archive = {
    store: 'other',
    serverName: '{server_id}',
    ...some({ path: '{prefix}/{group_id}', credentialsSecret: 'reader' }),
  };
  const source = pick<object>(
    { databases: { [SERVER]: 'orders' } },
    { kopiaSecret: 'kopia-{group_id}', namespace: 'backups' },
    {
      archive,
      postgres: '17.10',
      ...some({ image: image('postgres'), applicationDatabase: text(), size: '5Gi' }),
    },
  );
  const worklist = {
    file: 'worklists/random.json',
    source,
    ...pick<object>({}, { url: 'https://lists.example.org/all', ...some({ secret: 'lists' }) }),
    ...some({
      owner: 'keelson',
      advertise: false,
      allowRemovals: ['3-0123456789ab'],
      storageClass: 'slow',
      placement: placement(dice),
      parameters: { work_mem: '64MB' },
      checks: ['select true'],
      discardSchemas: [text()],
      timeoutMinutes: 90,
      carryMinutes: 30,
      overdueAfter: '2d',
      physicalChecks: true,
      window: '3d',
    }),
  };
  return some({ worklist });
}
