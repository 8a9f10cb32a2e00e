import * as fs from 'node:fs';
import * as path from 'node:path';
import { refreshWorklist } from '../../../operations/replicas/worklist-refresh';
import { loadEnvironment } from '../../../project/files/load-environment';
import { saveWorklist } from '../../../project/files/worklist-files';
import { synthesize } from '../../../project/synth/synth';
import { FakeCluster } from '../../support/cluster/fake-cluster';
import { contentsOf, scratchFolders, writeFiles } from '../../support/folders';
import { loopbackServers } from '../../support/loopback';
import { plain } from '../../support/plain-entries';
import { entries, entry, printedConsent, withWorklist } from '../../support/worklists';

const scratch = scratchFolders();
const serve = loopbackServers();
const { stringify } = JSON;
const [FILE, LIST] = ['stacks/prod.json', 'stacks/lists/prod.json'];
const LOCK = 'stacks/lists/prod.worklist.lock';
const THREE = stringify(plain(1, 2, 3));

const project = (file = withWorklist(), list = THREE) =>
  scratch({ [FILE]: stringify(file), [LIST]: list });
const load = (root: string) => loadEnvironment('prod', root);
const synth = (root: string) => synthesize([], root, path.join(root, 'out'));
const namespaces = async (root: string) =>
  (await load(root)).rendering.replicas.map(({ namespace }) => namespace);

const UNREADABLE = [
  ['', 'it is empty'],
  ['<html>Sign in</html>', 'it is HTML'],
  [THREE.slice(0, -1), 'but the file ends'],
  ['Bad gateway', 'expected a value'],
  ['{"error": "down"}', 'not a list of entries'],
  [stringify([...entries(1, 2), { name: 'Site 3' }]), '[2].replica_id: is missing'],
];

describe('the saved list', () => {
  test('only synth writes the lock, with which a renamed entry stays where it is', async () => {
    const root = project(undefined, `\uFEFF${stringify(entries(1))}`);
    expect(await namespaces(root)).toEqual(['site-1-15de9039']);
    expect(contentsOf(root)[LOCK]).toBeUndefined();
    expect((await synth(root)).locks).toEqual([path.join(root, LOCK)]);
    expect((await synth(root)).locks).toEqual([]);
    writeFiles(root, { [LIST]: stringify([entry(1, { name: 'Other' })]) });
    expect(await namespaces(root)).toEqual(['site-1-15de9039']);
  });

  test('one that is unreadable or emptied changes nothing', async () => {
    const root = project();
    await synth(root);
    for (const [text, message] of [...UNREADABLE, ['[]', 'allowRemovals']]) {
      writeFiles(root, { [LIST]: text! });
      const before = contentsOf(root);
      await expect(synth(root)).rejects.toThrow(message);
      expect(contentsOf(root)).toEqual(before);
    }
  });

  test('a missing list, a misplaced one and a damaged lock are errors', async () => {
    await expect(load(project(withWorklist({ file: 'lists/a' })))).rejects.toThrow('no such file');
    const root = project(withWorklist({ file: 'list.json' }));
    writeFiles(root, { 'stacks/list.json': '[]' });
    await expect(load(root)).rejects.toThrow('would be taken for an environment');
    writeFiles(root, { [FILE]: stringify(withWorklist()), [LOCK]: '{"version": 2}' });
    await expect(load(root)).rejects.toThrow('prod.worklist.lock has format version 2');
  });

  test('it stays as it was when its lock cannot be written', async () => {
    const root = project();
    const { worklistFiles, rendering } = await load(root);
    const files = { ...worklistFiles!, lock: path.join(root, 'gone', 'lock') };
    const before = contentsOf(root);
    expect(() => saveWorklist(files, rendering.worklist!.lock, [])).toThrow('cannot save');
    expect(contentsOf(root)).toEqual(before);
  });
});

describe('a refresh', () => {
  async function canopy() {
    const answer = { status: 200, text: THREE };
    const asked: string[] = [];
    const url = await serve((request, response) => {
      asked.push(`${request.url} ${request.headers.authorization}`);
      response.writeHead(answer.status).end(answer.text);
    });
    const k8s = new FakeCluster();
    const { session } = k8s;
    k8s.putSecret('keelson-sync/device', { authorization: 'token' });
    const file = (settings = {}) => withWorklist(settings, { canopy: { url, secret: 'device' } });
    const root = project(file());
    const refresh = async () => refreshWorklist(session, await load(root));
    const set = (settings: object) => writeFiles(root, { [FILE]: stringify(file(settings)) });
    return { answer, asked, said: session.lines, url, root, refresh, set };
  }

  test("saves canopy's list and says what left", async () => {
    const { answer, asked, said, root, refresh } = await canopy();
    expect(await refresh()).toEqual({ changed: false });
    expect(contentsOf(root)).toMatchObject({ [LIST]: THREE, [LOCK]: expect.any(String) });
    const list = [entry(2, { name: 'Other' }), entry(3)];
    const [, ...kept] = await namespaces(root);
    answer.text = stringify(list);
    expect(await refresh()).toEqual({ changed: true });
    expect(JSON.parse(contentsOf(root)[LIST]!)).toEqual(list);
    expect(await namespaces(root)).toEqual(kept);
    expect(said).toEqual([expect.stringContaining('deletes the namespace site-1-15de9039')]);
    const round = ['worklist', 'capabilities', 'worklist'].map((end) => `/restore-${end} token`);
    expect(asked).toEqual([...round, ...round]);
  });

  test("a URL of its own does not get canopy's credentials", async () => {
    const { asked, url, refresh, set } = await canopy();
    set({ url: `${url}/other` });
    await refresh();
    expect(asked).toEqual(['/other undefined']);
  });

  test('without a URL writes only the lock', async () => {
    const root = project();
    const result = await refreshWorklist(new FakeCluster().session, await load(root));
    expect(result).toEqual({ changed: false });
    expect(fs.existsSync(path.join(root, LOCK))).toBe(true);
  });

  test('that fails leaves both files as they were', async () => {
    const { answer, root, refresh } = await canopy();
    await refresh();
    const before = contentsOf(root);
    for (const [text, message] of UNREADABLE) {
      answer.text = text!;
      await expect(refresh()).rejects.toThrow(message);
    }
    Object.assign(answer, { status: 503, text: stringify(entries(1, 2)) });
    await expect(refresh()).rejects.toThrow('answered 503\nThe saved worklist was not changed.');
    expect(contentsOf(root)).toEqual(before);
  });

  test('to an empty list passes only with the printed line, even without a lock', async () => {
    const { answer, root, refresh, set } = await canopy();
    answer.text = '[]';
    const before = contentsOf(root);
    const refused = await refresh().catch((error) => error);
    expect(contentsOf(root)).toEqual(before);
    set(printedConsent(refused.message));
    expect(await refresh()).toEqual({ changed: true });
    expect(await namespaces(root)).toEqual([]);
  });
});
