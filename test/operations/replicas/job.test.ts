import { syncJob } from '../../../operations/replicas/job';
import { refusalOf, run, sessionOn } from '../../support/cluster/session';
import { cronJobIn } from './cron-job';
import { deployed, DEV, HOUR, newBackup, RENDERED, skip, UNPACKING_FAILED } from './support';

const { argument: ARGUMENT, asCronJob } = cronJobIn(RENDERED);

const statesOf = (summaries) => summaries.map(({ state }) => state);

test("the CronJob's Roles allow a first restore, a failure, a refresh and a removal", async () => {
  const k8s = await deployed();
  const round = async (faults = {}) => {
    skip(k8s, 3 * HOUR);
    newBackup(k8s);
    k8s.faults = faults;
    const summaries = await syncJob(asCronJob(k8s), ARGUMENT);
    expect(JSON.stringify(summaries)).not.toContain('may not');
    return statesOf(summaries);
  };
  const well = ['serving', 'serving', 'verified'];
  expect(await round()).toEqual(well);
  for (const recoveryLog of [UNPACKING_FAILED, UNPACKING_FAILED])
    expect(await round({ recoveryLog })).toEqual(['failed', 'failed', 'failed']);
  expect(await round()).toEqual(well);
  expect(await round()).toEqual(well);
  expect(k8s.api.list('Pod', { labels: 'keelson.dev/task' })).toEqual([]);
  expect(k8s.recorder.violations).toEqual([]);
});

test("they do not allow reading the source's Secrets", async () => {
  const secret = { kind: 'Secret', metadata: { name: 's3-keys', namespace: 'shop' } };
  expect(await refusalOf(asCronJob(await deployed()).api.get(secret))).toContain('may not get');
});

test('a missing plan is named, and the other replicas advance', async () => {
  const k8s = await deployed();
  k8s.api.delete(k8s.api.get('ConfigMap', 'dev-replica-plan', DEV.namespace));
  const summaries = await run(k8s, (session) => syncJob(session, ARGUMENT));
  expect(statesOf(summaries)).toEqual(['unknown', 'serving', 'verified']);
  expect(summaries[0]!.note).toContain('replicas/dev-replica-plan does not exist');
});

test('an argument of a later version is refused', async () => {
  const later = JSON.stringify({ ...JSON.parse(ARGUMENT), version: 2 });
  expect(await refusalOf(syncJob(sessionOn(await deployed()), later))).toContain('newer Keelson');
});
