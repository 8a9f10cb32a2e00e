// What teams change every week must not teach them to ignore the report.
import { changesOf, orders } from './cases/kind';

const API = { namespace: 'shop', image: 'example.org/api:1', port: 8080, database: 'orders' };
const DRILL = { namespace: 'drills', intent: 'verify', source: { database: 'orders' } };
const SALES = { namespace: 'sales', postgres: '17.10', storage: '5Gi', backup: { store: 'main' } };

describe.each([
  ['a plain file', {}],
  [
    'Flux, monitoring, network policies and a schedule for replicas',
    {
      gitops: { kind: 'flux' },
      monitoring: true,
      networkPolicies: true,
      commandImage: 'example.org/keelson:1',
      sync: { schedule: '@hourly' },
      replicas: { first: DRILL },
    },
  ],
])('with %s', (_name, platform: any) => {
  const before = {
    ...platform,
    stores: { main: { readOnlySecret: 'reader' } },
    apps: { api: API },
  };

  test.each<[string, string, object]>([
    ['a larger volume', 'safe', orders({ storage: '40Gi' })],
    ['more work_mem', 'safe', orders({ parameters: { work_mem: '16MB' } })],
    ['logging slow queries', 'safe', orders({ parameters: { log_min_duration_statement: '1s' } })],
    ['a backup at another hour', 'safe', orders({ backup: { schedule: '30 1 * * *' } })],
    ['longer retention', 'safe', orders({ backup: { retention: '60d' } })],
    ['two more instances', 'safe', orders({ instances: 5 })],
    ['a role for reports', 'safe', orders({ roles: { bi: { inRoles: ['pg_read_all_data'] } } })],
    ['an extension', 'safe', orders({ extensions: ['pg_trgm'] })],
    ['a logical database', 'safe', orders({ databases: { audit: {} } })],
    ['a pooler', 'safe', orders({ poolers: { rw: { poolMode: 'transaction' } } })],
    ['a label', 'safe', orders({ podLabels: { team: 'shop' } })],
    ['a connection', 'safe', orders({ connections: { web: { namespace: 'web', secret: 'db' } } })],
    ['a second database', 'safe', { databases: { sales: SALES } }],
    ['a second application', 'safe', { apps: { api: API, worker: API } }],
    ['a drill', 'safe', { replicas: { ...platform.replicas, second: DRILL } }],
    ['a minor version', 'restart', orders({ postgres: '17.11' })],
    ['more memory', 'restart', orders({ resources: { requests: { memory: '2Gi' } } })],
    ['more connections', 'restart', orders({ parameters: { max_connections: 200 } })],
    [
      "an application's release",
      'restart',
      { apps: { api: { ...API, image: 'example.org/api:2' } } },
    ],
  ])('%s is at worst %s', (_edit, worst, patch) => {
    const changes = changesOf({ before, after: { ...before, ...patch } });
    expect(changes.filter(({ risk }) => risk !== 'safe' && risk !== worst)).toEqual([]);
    expect(changes[0]?.risk).toBe(worst);
  });
});
