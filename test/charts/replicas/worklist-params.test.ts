import { sideOf } from '../../../charts/environment/side';
import { serviceAnnotationsOf } from '../../../charts/plans/declared-replica';
import { lockFormat } from '../../../charts/worklist/entry';
import { formatProblem } from '../../../core/problem';
import { compare } from '../../../review/compare';
import { MANIFEST } from '../../support/canopy';
import { plain } from '../../support/plain-entries';
import { entry, id, lockAfter, refusal, rendered, withWorklist } from '../../support/worklists';

const REDACTS = { redaction_manifest_url: MANIFEST };
const NAMESPACE = 'site-1-15de9039';
const analytics = (params: object, more = {}) => [
  entry(1, { intent: 'analytics', params, ...more }),
];
const kindsIn = ({ units }: ReturnType<typeof rendered>) =>
  units
    .flatMap(({ objects }) => objects)
    .filter(({ metadata }) => metadata.namespace === NAMESPACE)
    .map(({ kind }) => kind);
const warnings = (...given: Parameters<typeof rendered>) =>
  rendered(...given)
    .warnings.map(formatProblem)
    .join('\n');

test("parameters take the place of the intent's settings", () => {
  const [replica] = rendered(
    analytics({
      minimum_ttl: 600,
      switchover_grace: 0,
      storage_size_maximum: 10 * 2 ** 30,
      persistent_schemas: ' dbt, reports,,dbt',
      expose: true,
      cpu_request: '1',
      memory_limit: 16 * 2 ** 30,
    }),
  ).replicas;
  expect(replica).toMatchObject({
    minimumLifetime: 600,
    grace: 0,
    storage: '10240Mi',
    storageMaximum: '10240Mi',
    persistentSchemas: ['dbt', 'reports'],
    protect: true,
    resources: { requests: { cpu: '1', memory: '2Gi' }, limits: { cpu: '4', memory: '16384Mi' } },
  });
  expect(serviceAnnotationsOf(replica!)['tailscale.com/hostname']).toBe(
    `infra-replica-${NAMESPACE}`,
  );
  expect(
    rendered([entry(1, { params: { expose: false } })]).replicas[0]!.serviceAnnotations,
  ).toEqual({});
});

test('unset parameters change nothing', () => {
  const unset = {
    redaction_manifest_url: null,
    redaction_version_fallback_to_base: false,
    migrate_to: ' ',
    minimum_ttl: null,
  };
  expect(rendered(analytics(unset)).units).toEqual(rendered(analytics({})).units);
  expect(kindsIn(rendered(analytics(unset)))).toContain('Service');
});

test.each([
  [analytics(REDACTS), 'it demands redaction'],
  [analytics({}, { target_version: '2.1.0' }), 'it demands a migration to "2.1.0"'],
  [analytics({ extra_users: 'anna' }), 'it sets the parameter "extra_users"'],
  [analytics({ allow_names: false }), 'it sets the parameter "allow_names"'],
  [analytics({ constructor: 1 }), 'it sets the parameter "constructor"'],
  [analytics({ minimum_ttl: '2h' }), 'its parameter minimum_ttl is "2h"'],
  [analytics({ persistent_schemas: 'public' }), 'its parameter persistent_schemas is "public"'],
])('entry %# has no Service, new or not', (list, reason) => {
  for (const lock of [undefined, lockAfter(analytics({})), lockAfter(list)]) {
    expect(kindsIn(rendered(list, lock))).not.toContain('Service');
    expect(rendered(list, lock).sync.replicas[0]!.withheld).toContain(reason);
    expect(warnings(list, lock)).toContain(`"Site 1" is not served: ${reason}`);
  }
});

test.each([
  [analytics({ cpu_request: '8' }), 'its cpu request of 8 is above its limit of 4'],
  [analytics({ persistent_schemas: 'a' }, { intent: 'verify' }), 'its persistent_schemas "a" need'],
])('entry %# contradicts its intent, and is skipped alone', (list, reason) => {
  expect(rendered([...list, entry(2)]).replicas).toHaveLength(1);
  expect(warnings(list)).toContain(`is skipped: ${reason}`);
});

describe('a replica with persistent schemas', () => {
  const before = rendered(analytics({ persistent_schemas: 'dbt' }));
  const { lock } = before.worklist!;

  test('loses nothing when its entry gains a demand, and is as it was once that goes', () => {
    const after = rendered(analytics(REDACTS), lock);
    expect(after.replicas).toMatchObject([{ persistentSchemas: ['dbt'], protect: true }]);
    const risks = compare(sideOf(before), sideOf(after)).map(({ risk }) => risk);
    expect(risks.filter((risk) => risk === 'data-loss' || risk === 'refused')).toEqual([]);
    const again = rendered(analytics({ persistent_schemas: 'dbt' }), after.worklist!.lock);
    expect(again.units).toEqual(before.units);
  });

  test('is not served when its entry also has an unknown intent, nor after that has left', () => {
    const withheld = rendered(analytics(REDACTS, { intent: 'other' }), lock);
    for (const rendering of [withheld, rendered([], withheld.worklist!.lock)]) {
      expect(kindsIn(rendering)).toContain('ServiceAccount');
      expect(kindsIn(rendering)).not.toContain('Service');
    }
  });
});

describe('a lock that records no parameters', () => {
  const { storage, bucket, region, snapshot_at, ...stored } = entry(1);
  const replicas = [{ namespace: NAMESPACE, hostName: NAMESPACE, entry: stored }];
  const written = { version: 1, removals: 0, released: [], replicas };
  const lock = lockFormat.parse(written);

  test('opens whole, and serves an entry that demands nothing', () => {
    expect(lock).toEqual(written);
    expect(kindsIn(rendered([entry(1)], lock))).toContain('Service');
  });

  test.each([
    ['demands redaction', [entry(1, { params: REDACTS })]],
    ['has left', []],
  ])('keeps, and does not serve, a replica that %s', (reason, list) => {
    for (const given of [lock, lockAfter(list, lock)]) {
      const rendering = rendered(list, given);
      expect(rendering.replicas).toMatchObject([{ withheld: expect.stringContaining(reason) }]);
      expect(kindsIn(rendering)).not.toContain('Service');
    }
  });
});

describe('on pgro', () => {
  const source = { kopiaSecret: 'kopia', namespace: 'backups' };
  const file = withWorklist({ source }, { replicaOperator: { mayDropSchemas: ['dbt'] } });
  const demanding = analytics({ ...REDACTS, persistent_schemas: 'dbt' });

  test.each([
    ['is new', undefined],
    ['was never served', lockAfter(demanding, undefined, file)],
    ['has nothing to keep', lockAfter(analytics({}), undefined, file)],
  ])('an entry that %s gets no replica', (_, lock) => {
    expect(kindsIn(rendered(demanding, lock, file))).toEqual(['NetworkPolicy']);
  });

  test('a copy with persistent schemas stays, off the tailnet and closed to clients', () => {
    const lock = lockAfter(analytics({ persistent_schemas: 'dbt', expose: true }), undefined, file);
    const { objects } = rendered(demanding, lock, file).units.find(
      ({ role }) => role === 'replica',
    )!;
    const specOf = (kind: string): any => objects.find((item) => item.kind === kind)!.spec;
    expect(specOf('PostgresPhysicalReplica').persistentSchemas).toEqual(['dbt']);
    expect(specOf('PostgresPhysicalReplica').serviceAnnotations).toBeUndefined();
    const [{ from }] = specOf('NetworkPolicy').ingress;
    const allowed = from.flatMap((peer) => Object.values(peer.namespaceSelector.matchLabels));
    expect(allowed).toEqual([NAMESPACE, 'pgro-system']);
  });
});

describe('an ordinary list', () => {
  const drills = [4, 5, 6].map((number) => entry(number, { intent: 'verify' }));

  test('has the same replica under either name of the id', () => {
    const renamed = [entry(1, { server_id: undefined, machine_id: id(3) })];
    expect(rendered(renamed).units).toEqual(rendered([entry(1)]).units);
  });

  test('may lose all its drills, which do not hide the loss of the rest', () => {
    const lock = lockAfter([...plain(1), ...drills]);
    expect(refusal(plain(1), lock)).toBe('');
    expect(refusal(drills, lock)).toContain('lacks 1 of the 1');
  });

  test('may repeat an entry that is not served, and the demand wins', () => {
    const list = [entry(1), entry(1, { params: REDACTS }), entry(1, { params: REDACTS })];
    expect(rendered(list).replicas).toMatchObject([{ withheld: expect.any(String) }]);
  });
});
