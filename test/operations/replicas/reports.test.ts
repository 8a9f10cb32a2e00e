import * as http from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { syncIsDue, syncReplicas } from '../../../operations/replicas/sync';
import { run } from '../../support/cluster/session';
import { deployed, DRILL, GIB, newBackup, planOf, reportsOf, skip, sync } from './support';

const UUID = expect.stringMatching(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
const IN_EVERY_REPORT = {
  group: UUID,
  server_id: UUID,
  replica_id: UUID,
  run_id: UUID,
  type: DRILL.reportAs.type,
  intent: 'verify',
  observed_at: expect.stringMatching(/^2026-03-01T12:\d\d:\d\d\.\d+Z$/),
};

const published = ({ api }, outcome: string) =>
  JSON.parse(api.get('ConfigMap', `drill-last-${outcome}`, 'replicas').data['report.json']);

test("a success is kept in canopy's shape, with the time that the restore took", async () => {
  const k8s = await deployed();
  const backup = newBackup(k8s);
  k8s.faults.recoverySeconds = 40;
  await sync(k8s, DRILL);
  expect(published(k8s, 'success')).toStrictEqual({
    ...IN_EVERY_REPORT,
    outcome: 'success',
    replica_healthy: true,
    snapshot_id: backup,
    postgres_version: '17',
    health_details: {
      replica: 'replicas/drill',
      restore_duration_sec: expect.closeTo(43, -1),
      sizes: { app: GIB, postgres: 2 ** 23 },
      checks: ['recovery', 'sql', 'amcheck', 'checksums', 'collations', 'wal'].map((name) => ({
        name,
        result: 'passed',
        detail: expect.any(String),
      })),
    },
  });
});

test('a failure has its reason, and leaves out what is unknown', async () => {
  const k8s = await deployed();
  k8s.faults.listing = 'no route';
  await sync(k8s, DRILL);
  expect(published(k8s, 'failure')).toStrictEqual({
    ...IN_EVERY_REPORT,
    outcome: 'failure',
    replica_healthy: false,
    error: 'ArchiveUnreadable: no route',
    health_details: { replica: 'replicas/drill' },
  });
});

test('a check that fails is named, and its backup is not verified', async () => {
  const k8s = await deployed();
  const summary = await sync(k8s, { ...DRILL, checks: [{ sql: 'SELECT nonsense' }] });
  expect(summary).toMatchObject({ state: 'failed', backup: undefined });
  expect(summary.lastReport.error).toContain('SELECT nonsense');
});

test('an endpoint that is down gets reports later, in order, and delays no other', async () => {
  const received = { '/up': [] as unknown[], '/down': [] as unknown[] };
  let refusals = 0;
  let isDown = true;
  const server = http.createServer(async (request, response) => {
    const report = JSON.parse(await text(request));
    const refuses = isDown && request.url === '/down';
    if (refuses) refusals++;
    else received[request.url!].push(report);
    response.writeHead(refuses ? 503 : 204).end();
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  try {
    const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const reportTo = { down: { url: `${origin}/down` }, up: { url: `${origin}/up` } };
    const plan = { ...planOf({ ...DRILL, schedule: '0 0 0 1 1 *' }), reportTo };
    const k8s = await deployed();
    const round = async () => (await run(k8s, (session) => syncReplicas(session, plan)))[0]!;
    expect(await round()).toMatchObject({ state: 'verified', unsentReports: 1 });
    for (const seconds of [30, 120, 600, 3600]) {
      skip(k8s, seconds - 10);
      expect(await run(k8s, (session) => syncIsDue(session, plan))).toBe(false);
      skip(k8s, 10);
      await round();
    }
    newBackup(k8s);
    expect((await round()).unsentReports).toBe(2);
    expect(refusals).toBe(5);
    expect(received['/up']).toHaveLength(2);

    isDown = false;
    skip(k8s, 3600);
    expect((await round()).unsentReports).toBe(0);
    expect(received).toEqual({ '/up': reportsOf(k8s, DRILL), '/down': reportsOf(k8s, DRILL) });
  } finally {
    server.close();
  }
});
