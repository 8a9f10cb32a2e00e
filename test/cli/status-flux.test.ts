import type { RequestListener } from 'node:http';
import { scratchFolders } from '../support/folders';
import { loopbackServers } from '../support/loopback';
import { KEELSON, run } from '../support/process';
import { SMALL } from '../support/small-environment';

const scratch = scratchFolders();
const serve = loopbackServers();

test.each([
  [{ BUCKET: 'kept' }, []],
  [{}, [{ kind: "Flux's values", why: expect.stringContaining('no value for "BUCKET"') }]],
])("status looks for the store with Flux's values %j", async (data, unread) => {
  const asked: string[] = [];
  const handle: RequestListener = ({ url = '' }, response) => {
    if (!url.endsWith('/configmaps/settings')) return void response.end('{"items":[]}');
    asked.push(url);
    response.end(JSON.stringify({ kind: 'ConfigMap', metadata: { name: 'settings' }, data }));
  };
  const kubeconfig = {
    clusters: [
      { name: 'c', cluster: { server: await serve(handle), 'insecure-skip-tls-verify': true } },
    ],
    users: [{ name: 'u', user: {} }],
    contexts: [{ name: 'test-context', context: { cluster: 'c', user: 'u' } }],
  };
  const file = {
    ...SMALL,
    gitops: { kind: 'flux', substituteFrom: [{ kind: 'ConfigMap', name: 'settings' }] },
    stores: { main: { ...SMALL.stores.main, bucket: '${BUCKET}' } },
  };
  const cwd = scratch({
    'stacks/a.json': JSON.stringify(file),
    kubeconfig: JSON.stringify(kubeconfig),
  });
  const env = { KUBECONFIG: `${cwd}/kubeconfig` };
  const { stdout } = await run(process.execPath, [KEELSON, 'status', 'a', '--format', 'json'], {
    cwd,
    env,
  });
  expect(JSON.parse(stdout)).toMatchObject({ rows: [{ name: 'orders' }], unread });
  expect(asked).toHaveLength(1);
});
