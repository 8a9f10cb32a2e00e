import { render, type Rendering } from 'keelson';
import { refuseForeign } from '../../operations/pending-changes/foreign-objects';
import { FakeCluster } from '../support/cluster/fake-cluster';
import { fakeBundle } from '../support/pulumi-mocks';
import { SMALL } from '../support/small-environment';

const MARK = 'keelson.dev/applied-by-v1';
const OURS = { 'pulumi.com/patchFieldManager': 'keelson' };

function having(kind: string, metadata: object): FakeCluster {
  const k8s = new FakeCluster();
  k8s.api.create({ kind, metadata: { managedFields: [{ manager: 'helm' }], ...metadata } });
  return k8s;
}

const look = ({ session }: FakeCluster, rendering: Rendering, onlyWarn = false) =>
  refuseForeign(session, rendering, async (it) => fakeBundle(it), onlyWarn);
const check = async (k8s: FakeCluster, file: object = {}, onlyWarn = false) =>
  (await look(k8s, render({ ...SMALL, ...file }), onlyWarn)).warnings;

test("someone else's namespace is refused with the setting that keeps it theirs", async () => {
  const k8s = having('Namespace', { name: 'shop' });
  const refusal =
    'Namespace shop exists already, made by helm. ' +
    'To use it as it is, set namespaces.shop to { external: true }. If you made it for this ' +
    `environment, which may then delete it, run "kubectl annotate namespace shop ${MARK}=${SMALL.name}" instead.`;
  await expect(check(k8s)).rejects.toThrow(`${refusal}\nNothing was changed.`);
  expect(await check(k8s, {}, true)).toEqual([refusal]);
  expect(await check(k8s, { namespaces: { shop: { external: true } } })).toEqual([]);
  const given = having('Namespace', { name: 'shop', annotations: { [MARK]: SMALL.name } });
  expect(await check(given)).toEqual([]);
});

test.each([
  ['CustomResourceDefinition', { name: 'cert-manager' }, 'set certManager to { external: true }'],
  ['Deployment', { name: 'cloudnative-pg', namespace: 'upstream' }, 'set operator to { external'],
  ['Deployment', { name: 'api', namespace: 'shop' }, 'Rename or remove what apps.api makes'],
])("so is someone else's %s %j", (kind, metadata, fix) =>
  expect(check(having(kind, metadata), { plugin: {} })).rejects.toThrow(fix),
);

test("another environment's is refused, and this one's is not, with or without the mark", async () => {
  const appliedBy = (name?: string) =>
    having('Namespace', {
      name: 'shop',
      annotations: { ...OURS, 'keelson.dev/applied-by-v1': name },
    });
  await expect(check(appliedBy('other'))).rejects.toThrow('made by the environment "other"');
  expect([await check(appliedBy(SMALL.name)), await check(appliedBy())]).toEqual([[], []]);
});

test('what cannot be read is not taken to be absent', async () => {
  const k8s = new FakeCluster();
  k8s.faults.forbids = ({ name }) => name.startsWith('get Namespace');
  expect(await check(k8s)).toEqual([expect.stringContaining('cannot be read: Namespace')]);
});

test("only the mark shows an object to be this environment's, since any may have made one without it", async () => {
  const rendering = render(SMALL);
  const [namespace] = rendering.units.find(({ name }) => name === 'namespaces')!.objects;
  const isMarked = async (k8s: FakeCluster) => (await look(k8s, rendering)).isMarked(namespace!);
  const live = (annotations: object) => having('Namespace', { name: 'shop', annotations });
  expect(await isMarked(live({ ...OURS, [MARK]: SMALL.name }))).toBe(true);
  expect([await isMarked(live(OURS)), await isMarked(new FakeCluster())]).toEqual([false, false]);
});
