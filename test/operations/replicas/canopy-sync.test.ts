// `keelson sync`, the CronJob and Pulumi's steps, against a canopy on the loopback address.
import {
  canopyIsDue,
  canopyPlans,
  provideCanopySnapshot,
} from '../../../operations/replicas/canopy-snapshot';
import { Demands } from '../../../operations/replicas/demands';
import { syncJob } from '../../../operations/replicas/job';
import { syncIsDue, syncOrFail, syncReplicas } from '../../../operations/replicas/sync';
import { syncEnvironment } from '../../../operations/replicas/sync-environment';
import { loadEnvironment } from '../../../project/files/load-environment';
import { type Declaration, FakeCanopy, MANIFEST, pgroServes } from '../../support/canopy';
import { PLAIN } from '../../support/cluster/postgres/fixtures';
import { sessionOn } from '../../support/cluster/session';
import { scratchFolders, writeFiles } from '../../support/folders';
import { loopbackServers } from '../../support/loopback';
import { entry, id } from '../../support/worklists';
import { cronJobIn } from './cron-job';
import { deployed, HOUR, newBackup, skip } from './support';

const scratch = scratchFolders();
const serve = loopbackServers();
const [NAME, FIRST] = ['canopy-replica', 'site-1-15de9039'];
const LIST = 'stacks/lists/prod.json';
const RAW = { number: 1, intent: 'analytics', values: { persistent_schemas: 'dbt' } };
const REDACTED = { ...RAW, redacts: true };

async function device(declared: Declaration[], worklist: object = {}, others: object = {}) {
  const canopy = Object.assign(new FakeCanopy(), { declared });
  const url = await serve(canopy.handle);
  const file = {
    ...PLAIN.input,
    commandImage: 'registry.example.org/keelson:1.0.0',
    sync: { schedule: '*/5 * * * *' },
    canopy: { url, secret: 'device', report: true },
    worklist: {
      file: 'lists/prod.json',
      source: { databases: { [id(3)]: 'orders' } },
      ...worklist,
    },
    ...others,
  };
  const root = scratch({ 'stacks/prod.json': JSON.stringify(file), [LIST]: '[]' });
  const k8s = await deployed();
  k8s.pg.analyst = undefined;
  k8s.putSecret('keelson-sync/device', { authorization: 'token' });
  const session = sessionOn(k8s);
  const load = () => loadEnvironment('prod', root);
  const sync = () => syncEnvironment(session, load, { keys: [] });
  async function apply() {
    const { rendering } = await load();
    const units = rendering.units.filter(
      ({ role, path }) => role === 'replica' || path === 'sync' || path === 'namespaces',
    );
    const objects = units.flatMap((unit) => unit.objects);
    for (const object of objects) {
      const live = k8s.api.find(object);
      if (live) k8s.api.patch(live, object);
      else k8s.api.create(object);
    }
    for (const { namespace } of rendering.replicas) {
      if (k8s.api.get('Secret', `${NAME}-ca`, namespace)) continue;
      k8s.putSecret(`${namespace}/${NAME}-creds`, { password: 'secret' });
      k8s.putSecret(`${namespace}/${NAME}-ca`, { 'ca.crt': 'certificate' });
    }
    const cronJob = () => {
      const { argument, asCronJob } = cronJobIn(objects);
      return syncJob(asCronJob(k8s), argument);
    };
    return { rendering, cronJob };
  }
  const copies = () => k8s.api.list('Cluster', { namespace: FIRST });
  /** The state of each copy's PostgreSQL. */
  function servers() {
    k8s.wait(30);
    return copies().map((cluster) => k8s.pg.serverOf(cluster)?.process);
  }
  async function start() {
    await sync();
    const applied = await apply();
    return { ...applied, round: await sync() };
  }
  return { canopy, k8s, session, root, sync, apply, start, copies, servers };
}

describe('advertising', () => {
  test('a new device gets its entries, with their parameters', async () => {
    const { canopy, sync, apply } = await device([RAW]);
    expect(await sync()).toMatchObject({ worklistChanged: true, errors: [] });
    expect((await apply()).rendering.replicas).toMatchObject([{ persistentSchemas: ['dbt'] }]);
    expect(
      Object.fromEntries(canopy.advertised.map((item) => [item.intent, item.semantics])),
    ).toEqual({
      verify: ['check'],
      analytics: ['check', 'redact'],
      'analytics-dev': ['check', 'redact'],
      'analytics-dbt': ['check', 'redact'],
    });
  });

  const PGROS = [{ intent: 'analytics', semantics: [], params: { migrate_to: { type: 'text' } } }];
  const connected = { name: 'theirs', labels: { 'pgro.bes.au/managed-by': 'pgro-canopy' } };

  test.each([
    ['the parameter "migrate_to"', PGROS, {}, undefined],
    ['the intent "upgrade"', [{ intent: 'upgrade', semantics: [] }], {}, undefined],
    ['replicaOperator.external', [], { replicaOperator: { external: true } }, undefined],
    ['the namespace theirs', [], {}, connected],
  ])('is left out after a sign of pgro: %s', async (sign, advertised, others, metadata) => {
    const declared = [RAW, { number: 2, intent: 'upgrade' }];
    for (const advertise of [undefined, true]) {
      const { canopy, k8s, session, sync } = await device(declared, { advertise }, others);
      canopy.advertised = advertised;
      if (metadata) k8s.api.create({ kind: 'Namespace', metadata });
      expect((await sync()).errors).toEqual([]);
      expect(canopy.posts).toBe(advertise ? 1 : 0);
      expect(session.lines.join().includes(sign)).toBe(!advertise);
    }
  });

  test.each([
    [{ advertise: false }, {}],
    [{ owner: 'pgro' }, { replicaOperator: { mayDropSchemas: 'all' } }],
  ])('is left out with %j', async (worklist, others) => {
    const { canopy, sync } = await device([RAW], worklist, others);
    expect([(await sync()).errors, canopy.posts]).toEqual([[], 0]);
  });
});

test('a list with repeats, verified drills that left, and only machine_id is applied', async () => {
  const fields = { server_id: undefined };
  const builds = ['2.1.0', '2.2.0'].map((target_version) => ({
    number: 2,
    intent: 'reporting-schema',
    fields: { target_version },
  }));
  const drills = [4, 5, 6].map((number) => ({ number, intent: 'verify', fields }));
  const staying = [{ ...RAW, fields }, ...builds];
  const { canopy, sync, start } = await device([...staying, ...drills], { advertise: false });
  canopy.advertised = ['analytics', 'verify', 'reporting-schema'].map((intent) => ({ intent }));
  const states = (await start()).round.replicas.map(({ state }) => state);
  expect(states).toEqual(['serving', 'verified', 'verified', 'verified']);
  canopy.declared = staying;
  const round = await sync();
  expect(round).toMatchObject({ errors: [], replicas: [{ state: 'serving' }] });
  expect(round.removed).toHaveLength(3);
});

test("an entry with a kopia id gets the newest backup, and reports that backup's id", async () => {
  const { canopy, k8s, start, servers } = await device([RAW]);
  const newest = newBackup(k8s);
  await start();
  expect(servers()).toEqual(['primary']);
  expect(canopy.reports).toMatchObject([{ outcome: 'success', snapshot_id: newest }]);
});

describe('an entry that demands redaction', () => {
  const FAILURE = { outcome: 'failure', error: expect.stringContaining('demands redaction') };

  test('gets no Service and no copy, and is reported once', async () => {
    const { canopy, k8s, sync, start, copies } = await device([REDACTED]);
    const { round, cronJob } = await start();
    expect(round.replicas).toMatchObject([{ state: 'failed', note: FAILURE.error }]);
    skip(k8s, 3 * HOUR);
    await cronJob();
    await sync();
    expect([copies(), k8s.api.list('Service', { namespace: FIRST })]).toEqual([[], []]);
    expect(canopy.reports).toMatchObject([{ ...FAILURE, replica_id: id(1) }]);
  });

  test.each(['sync', 'CronJob', 'Pulumi'] as const)(
    'stops its copy by %s before any apply, and gets the same copy back',
    async (by) => {
      const { canopy, k8s, session, sync, start, copies, servers } = await device([RAW]);
      const { rendering, cronJob } = await start();
      const { uid } = copies()[0]!.metadata;
      async function pulumi() {
        if (await syncIsDue(session, rendering.sync)) await syncOrFail(session, rendering.sync);
      }
      const run = { sync, CronJob: cronJob, Pulumi: () => pulumi().catch(String) }[by];
      canopy.declared = [REDACTED];
      await run();
      expect(servers()).toEqual(['shut down']);
      expect(canopy.reports.at(-1)).toMatchObject(FAILURE);

      canopy.isDown = true;
      await cronJob();
      await run();
      expect(servers()).toEqual(['shut down']);

      Object.assign(canopy, { isDown: false, declared: [RAW] });
      await run();
      expect(servers()).toEqual(['primary']);
      expect(await cronJob()).toMatchObject([{ state: 'serving' }]);
      expect([copies()[0]!.metadata.uid, k8s.recorder.violations]).toEqual([uid, []]);
    },
  );

  test('stops its copy even if the list is refused for another entry', async () => {
    const { canopy, sync, start, servers } = await device([RAW]);
    await start();
    canopy.declared = [{ number: 2, intent: 'verify', fields: { group_id: 7 } }, REDACTED];
    expect((await sync()).errors).toEqual([expect.stringContaining('was not changed')]);
    expect(servers()).toEqual(['shut down']);
  });

  test('stops its copy even if canopy drops the entry for lack of a manifest', async () => {
    const { canopy, sync, start, servers } = await device([{ number: 1, intent: 'analytics' }]);
    const { cronJob } = await start();
    canopy.declared = [{ number: 2, intent: 'verify', fields: { replica_id: 'unreadable' } }];
    expect(await cronJob()).toMatchObject([{ state: 'serving' }]);
    canopy.declared = [];
    expect(await sync()).toMatchObject({ errors: [expect.stringContaining('allowRemovals')] });
    expect(servers()).toEqual(['shut down']);
  });

  test('in the middle of a refresh loses the candidate, and stops the old copy', async () => {
    const { canopy, k8s, start, copies, servers } = await device([RAW]);
    const { rendering } = await start();
    const { name } = copies()[0]!.metadata;
    skip(k8s, 3 * HOUR);
    newBackup(k8s);
    const session = sessionOn(k8s, async (_, effect) => {
      if (copies().length > 1 && canopy.declared[0] === RAW) {
        canopy.declared = [REDACTED];
        k8s.wait(90);
      }
      return effect();
    });
    await syncReplicas(session, rendering.sync);
    expect([servers(), copies()[0]!.metadata.name]).toEqual([['shut down'], name]);
    expect(canopy.reports.map(({ outcome }) => outcome)).toEqual(['success', 'failure']);
  });

  test('is not served again by a process that read the list earlier', async () => {
    const { canopy, k8s, session, sync, start, servers } = await device([RAW]);
    const { rendering } = await start();
    const demands = new Demands(session, rendering.sync.worklist);
    await demands.of(rendering.sync.replicas[0]!);
    k8s.wait(1);
    canopy.declared = [REDACTED];
    await sync();
    await syncReplicas(session, rendering.sync, { demands });
    expect(servers()).toEqual(['shut down']);
  });

  test('in a list without a URL is not served again by the plan that the CronJob has', async () => {
    const { root, sync, start, servers } = await device([], {}, { canopy: undefined });
    const save = (params: object) =>
      writeFiles(root, { [LIST]: JSON.stringify([entry(1, { params, snapshot_id: null })]) });
    save({});
    const { cronJob } = await start();
    save({ redaction_manifest_url: MANIFEST });
    await sync();
    expect(await cronJob()).toMatchObject([{ state: 'failed' }]);
    expect(servers()).toEqual(['shut down']);
    save({});
    await sync();
    expect(servers()).toEqual(['primary']);
  });

  test.each(['sync', 'Pulumi'])("takes pgro's copy out of its Service by %s", async (by) => {
    const source = { kopiaSecret: 'kopia', namespace: 'backups' };
    const others = { replicaOperator: { mayDropSchemas: ['dbt'] } };
    const { canopy, k8s, session, sync, start } = await device([RAW], { source }, others);
    const plan = JSON.parse(JSON.stringify(canopyPlans((await start()).rendering)[0]));
    const run = async () =>
      by === 'sync'
        ? sync()
        : (await canopyIsDue(session, plan)) && provideCanopySnapshot(session, plan);
    const { reached } = pgroServes(k8s.api, NAME, FIRST);
    canopy.declared = [REDACTED];
    await run();
    expect(k8s.api.list('Pod', { namespace: FIRST })).toEqual([]);
    pgroServes(k8s.api, NAME, FIRST);
    expect((await sync()).replicas).toMatchObject([{ state: 'failed', note: FAILURE.error }]);
    expect([reached(), await canopyIsDue(session, plan)]).toEqual([0, false]);
    canopy.declared = [RAW];
    await run();
    expect(reached()).toBe(1);
  });
});
