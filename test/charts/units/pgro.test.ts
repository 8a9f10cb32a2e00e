import fc from 'fast-check';
import { render } from 'keelson';
import { parseEnvironment } from '../../../charts/environment/parse-environment';
import { declaredInFile } from '../../../charts/plans/declared-replica';
import { addPgro, pgroNamespaces } from '../../../charts/replicas/pgro';
import { isProtected } from '../../../charts/units/protection';
import { UnitBuilder } from '../../../charts/units/unit-builder';
import { waveOf } from '../../../charts/units/waves';
import { expanded, expectRestricted, only } from '../../support/chart';
import { Dice } from '../../support/random-parts';
import { pgroSections } from '../../support/random-pgro';
import { all, one, problemsOf, secret, unit } from './support';

const OPERATOR = 'postgres-restore-operator';
const KIND = 'PostgresPhysicalReplica';
const IMAGE = 'ghcr.io/example/pgro:1.2';
const CANOPY = { url: 'https://canopy.example.org' };
const GROUP = { group: '22222222-2222-2222-2222-222222222222', type: 'tamanu-postgres' };
const FROM_CANOPY = { source: { canopy: GROUP } };

const file = (copy: object = {}, more: any = {}) => ({
  name: 'prod',
  target: { kind: 'kubernetes', context: 'prod' },
  replicas: {
    copy: {
      namespace: 'copies',
      intent: 'analytics-dev',
      source: { kopiaSecret: 'kopia' },
      ...copy,
    },
  },
  ...more,
  replicaOperator: {
    image: IMAGE,
    deviceCertificateSecret: 'device',
    mayDropSchemas: 'all',
    ...more.replicaOperator,
  },
});
const rendered = (copy?: object, more?: object) => render(file(copy, more));
const specOf = (copy?: object, more?: object) => one(rendered(copy, more), KIND, 'copy').spec;
const podOf = (rendering: any) => one(rendering, 'Deployment', OPERATOR).spec.template.spec;
const variablesOf = ({ env }: any) =>
  Object.fromEntries(env.map(({ name, value, valueFrom }: any) => [name, value ?? valueFrom]));
const problems = (copy?: object, more?: object) =>
  problemsOf(() => rendered(copy, more)).map(
    ({ path, message, warning }) => `${warning ? 'warning' : 'error'} ${path}: ${message}`,
  );

/** For what a worklist adds to an environment and to a replica. */
function built(input: object, worklist: object | undefined, entry: object = {}) {
  const environment: any = { ...parseEnvironment(input).environment, worklist };
  const builder = new UnitBuilder(environment);
  const replicas = declaredInFile(environment, builder.report).map((one) => ({ ...one, ...entry }));
  addPgro(builder, replicas);
  const objects: any[] = builder.units.flatMap((item) => item.objects);
  return { ...builder, objects, namespaces: pgroNamespaces(builder, replicas) };
}

describe('the object', () => {
  const SHARED = {
    kopiaSecretRef: { name: 'kopia' },
    schedule: 'H * * * *',
    scheduleJitter: '10m',
    analyticsUsername: 'analytics',
    readOnly: true,
    storageSizeMaximum: '2Ti',
    switchoverGracePeriod: '5m',
    storageSizeOverride: '50Gi',
    resources: { requests: { cpu: '500m', memory: '2Gi' }, limits: { cpu: '4', memory: '8Gi' } },
  };

  test.each(
    Object.entries({
      verify: {
        ephemeral: true,
        storageSizeOverride: '20Gi',
        resources: {
          requests: { cpu: '250m', memory: '512Mi' },
          limits: { cpu: '2', memory: '2Gi' },
        },
      },
      'analytics-dev': {},
      'analytics-dbt': {
        minimumTtl: '2h',
        switchoverGracePeriod: '2m',
        persistentSchemas: ['dbt'],
        serviceAnnotations: {
          'tailscale.com/expose': 'true',
          'tailscale.com/hostname': 'infra-replica-copy',
        },
      },
    }),
  )('has the figures of %s, and nothing else', (intent, own) => {
    expect(specOf({ intent })).toStrictEqual({ ...SHARED, ...own });
  });

  test('has only published fields and exactly one source, whatever the settings', () => {
    const published = `kopiaSecretRef canopySource snapshotFilter schedule scheduleJitter minimumTtl
      switchoverGracePeriod analyticsUsername readOnly storageClass storageSizeOverride
      storageSizeMaximum resources affinity tolerations serviceAnnotations podAnnotations
      postgresExtraConfig persistentSchemas notifications ephemeral`.split(/\s+/);
    const nested = {
      kopiaSecretRef: ['name', 'namespace'],
      canopySource: ['group', 'type'],
      snapshotFilter: ['tags', 'hostPattern', 'descriptionPattern', 'pathPattern'],
    };
    const sections = fc.noBias(
      fc.gen().map((draw) => pgroSections(new Dice(draw), { canopy: true })),
    );
    const objects = fc
      .sample(sections, { seed: 7, numRuns: 20 })
      .flatMap((more) => all(rendered({}, more), KIND));
    expect(objects).toHaveLength(40);
    for (const { apiVersion, spec } of objects) {
      expect(apiVersion).toBe('pgro.bes.au/v1alpha1');
      expect(published).toEqual(expect.arrayContaining(Object.keys(spec)));
      expect([spec.kopiaSecretRef, spec.canopySource].filter(Boolean)).toHaveLength(1);
      for (const [field, keys] of Object.entries(nested))
        expect(keys).toEqual(expect.arrayContaining(Object.keys(spec[field] ?? {})));
    }
  });

  test('cannot have both sources', () => {
    const both = { source: { kopiaSecret: 'kopia', canopy: GROUP } };
    expect(problems(both, { canopy: CANOPY })).toEqual([
      expect.stringMatching(/^error replicas\.copy\.source/),
    ]);
  });

  test("takes the replica's own durations, filter and storage class", () => {
    const snapshotFilter = { tags: { area: 'north' }, hostPattern: 'db-*' };
    const copy = {
      minimumLifetime: '7d',
      grace: '90s',
      source: { kopiaSecret: 'k', snapshotFilter },
    };
    expect(specOf(copy, { target: { kind: 'gke', context: 'prod' } })).toMatchObject({
      minimumTtl: '168h',
      switchoverGracePeriod: '90s',
      storageClass: 'premium-rwo',
      snapshotFilter,
    });
    expect(specOf({ grace: '0' }).switchoverGracePeriod).toBe('0s');
  });

  test('needs a node to meet both the selector and the list', () => {
    const tolerations = [{ operator: 'Exists' }];
    const spec = specOf({
      placement: { nodeSelector: { disk: 'ssd' }, nodes: ['a'], tolerations },
    });
    expect(spec.tolerations).toEqual(tolerations);
    expect(spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution).toEqual({
      nodeSelectorTerms: [
        {
          matchExpressions: [
            { key: 'disk', operator: 'In', values: ['ssd'] },
            { key: 'kubernetes.io/hostname', operator: 'In', values: ['a'] },
          ],
        },
      ],
    });
  });

  test("keeps a parameter's value on its line, and away from the kubelet", () => {
    const parameters = { work_mem: '64MB', application_name: "it's \\ $(HOME) $$\nfsync = off" };
    const text = specOf({ parameters }).postgresExtraConfig;
    expect(text.split('\n')).toEqual([
      "work_mem = '64MB'",
      String.raw`application_name = 'it''s \134 \044(HOME) \044\044\012fsync = off'`,
    ]);
    expect(expanded(text, { HOME: '/root' })).toBe(text);
  });

  test('is protected when it has persistent schemas, unless told otherwise', () => {
    const objectOf = (copy: object) => one(rendered(copy), KIND, 'copy');
    expect(objectOf({ intent: 'analytics-dbt' }).metadata.annotations).toMatchObject({
      'keelson.dev/protected': 'true',
      'kustomize.toolkit.fluxcd.io/prune': 'disabled',
    });
    expect(isProtected(objectOf({ intent: 'analytics-dbt', protect: false }))).toBe(false);
    expect(isProtected(objectOf({}))).toBe(false);
  });

  test('comes after the operator, and after its Secret', () => {
    const rendering = rendered();
    expect(unit(rendering, 'replica-copy')?.role).toBe('replica');
    expect(unit(rendering, 'replica-copy')?.dependsOn).toContain('operator-replicas');
    expect(waveOf(one(rendering, KIND, 'copy'))).toBe('workloads');
    expect(secret(rendering, 'kopia')?.recipe).toEqual({
      kind: 'external',
      keys: ['bucket', 'region', 'accessKeyId', 'secretAccessKey', 'repositoryPassword'],
    });
  });

  test('reads a copy of a Secret from another namespace', () => {
    const rendering = rendered({ source: { kopiaSecret: 'kopia', namespace: 'vault' } });
    const { name } = one(rendering, KIND, 'copy').spec.kopiaSecretRef;
    expect(secret(rendering, name)).toMatchObject({
      name: 'copy-kopia-creds',
      namespace: 'copies',
      recipe: {
        kind: 'copy',
        from: { name: 'kopia', namespace: 'vault' },
        optionalKeys: expect.arrayContaining(['endpoint', 'disableTls']),
      },
    });
  });

  test("of an entry has its labels but not pgro's mark, and stays while it waits", () => {
    const namespaceLabels = { 'pgro.bes.au/intent': 'a', 'pgro.bes.au/managed-by': 'pgro-canopy' };
    const { objects } = built(
      file(),
      { owner: 'keelson' },
      { namespaceLabels, waits: 'a snapshot' },
    );
    expect(only(objects, KIND).spec).toEqual(specOf());
    expect(only(objects, KIND).metadata.labels).toEqual({
      'pgro.bes.au/intent': 'a',
      'keelson.dev/replica': 'copy',
    });
  });
});

describe('the operator', () => {
  test('is installed only where it is needed, and nobody else does it', () => {
    expect(built(file(), undefined).namespaces).toEqual(['pgro-system']);
    expect(built(file({}, { replicas: {} }), undefined)).toMatchObject({
      units: [],
      namespaces: [],
    });
    const external = built(file({}, { replicaOperator: { external: true } }), undefined);
    expect(external).toMatchObject({ units: [{ name: 'replica-copy' }], namespaces: [] });
  });

  test('runs every image from its replacement, the proxy from its own', () => {
    const replace = { 'ghcr.io': 'mirror.example.org', kopia: 'mirror.example.org/kopia' };
    const rendering = rendered(
      {},
      {
        images: { replace, pullPolicy: 'Never', pullSecrets: ['pull'] },
        replicaOperator: { tailscale: {} },
        sync: { maxInFlight: 5 },
      },
    );
    const pod = podOf(rendering);
    expect(pod).toMatchObject({
      imagePullSecrets: [{ name: 'pull' }],
      containers: [
        { image: 'mirror.example.org/example/pgro:1.2', imagePullPolicy: 'Never' },
        { image: 'mirror.example.org/tailscale/tailscale:v1.98.8', imagePullPolicy: 'Never' },
      ],
    });
    expect(variablesOf(pod.containers[0]).CANOPY_PROXY_IMAGE).toBe(pod.containers[0].image);
    expect(one(rendering, 'ConfigMap', `${OPERATOR}-config`).data).toEqual({
      kopiaImage: 'mirror.example.org/kopia/kopia:0.22.3',
      maxConcurrentRestores: '5',
    });
    expectRestricted(pod);
  });

  test('has the sidecar only on request, and waits for its key', () => {
    expect(podOf(rendered()).containers).toHaveLength(1);
    const authKey = { secret: 'tailnet', key: 'key' };
    const rendering = rendered({}, { replicaOperator: { tailscale: { authKey } } });
    expect(variablesOf(podOf(rendering).containers[1])).toMatchObject({
      TS_SOCKS5_SERVER: '[::]:1055',
      TS_AUTHKEY: { secretKeyRef: { name: 'tailnet', key: 'key' } },
    });
    expect(secret(rendering, 'tailnet')?.recipe).toEqual({ kind: 'external', keys: ['key'] });
  });

  test('opens its broker to one peer, which needs the label in any namespace', () => {
    const rendering = rendered();
    const { spec } = one(rendering, 'NetworkPolicy', `${OPERATOR}-broker`);
    const { labels } = one(rendering, 'Deployment', OPERATOR).spec.template.metadata;
    const podSelector = { matchLabels: { 'pgro.bes.au/proxy-sidecar': 'true' } };
    expect(spec).toEqual({
      podSelector: { matchLabels: labels },
      policyTypes: ['Ingress'],
      ingress: [
        { ports: [{ port: 8080, protocol: 'TCP' }] },
        {
          from: [{ namespaceSelector: {}, podSelector }],
          ports: [{ port: 9091, protocol: 'TCP' }],
        },
      ],
    });
    expect(one(rendering, 'Service', OPERATOR).spec.selector).toEqual(labels);
  });

  test('is connected, and may delete namespaces, only for a canopy source', () => {
    const [apart, connected] = [{}, FROM_CANOPY].map((copy) => {
      const rendering = rendered(copy, { canopy: CANOPY });
      const { rules } = one(rendering, 'ClusterRole', OPERATOR);
      expect(JSON.stringify(rules)).not.toMatch(/cnpg|portforward/);
      const { verbs } = rules.find(({ resources }: any) => resources.includes('namespaces'));
      const variables = variablesOf(podOf(rendering).containers[0]);
      return [
        variables.CANOPY_BASE_URL,
        variables.CANOPY_DEVICE_CERT_SECRET,
        verbs.includes('delete'),
      ];
    });
    expect(apart).toEqual([undefined, undefined, false]);
    expect(connected).toEqual([CANOPY.url, 'device', true]);
  });

  test('stands alone when it owns the worklist, and is not restarted for being idle', () => {
    const alone = built(file({}, { replicas: {}, canopy: CANOPY }), { owner: 'pgro' });
    expect(alone).toMatchObject({ problems: [], units: [{ name: 'operator-replicas' }] });
    const [idle] = only(alone.objects, 'Deployment').spec.template.spec.containers;
    expect(variablesOf(idle).CANOPY_BASE_URL).toBe(CANOPY.url);
    expect(idle.livenessProbe.httpGet.path).toBe('/readyz');
    expect(podOf(rendered()).containers[0].livenessProbe.httpGet.path).toBe('/livez');
  });
});

describe('the checks', () => {
  test('accept a plain replica', () => expect(problems()).toEqual([]));

  test('give a worklist one owner', () => {
    const input = file(FROM_CANOPY, { canopy: CANOPY });
    expect(built(input, { owner: 'pgro' }).problems).toEqual([]);
    expect(built(input, { owner: 'keelson' }).problems).toEqual([
      { path: 'replicas.copy.source.canopy', message: expect.stringContaining('Keelson owns') },
    ]);
    expect(built(file({}, { canopy: CANOPY }), { owner: 'keelson' }).problems).toEqual([]);
  });

  test("need canopy's address for a worklist that pgro owns", () => {
    expect(built(file(), { owner: 'pgro' }).problems).toEqual([
      { path: 'worklist.owner', message: expect.stringContaining('add canopy: { url') },
    ]);
  });

  test.each([
    [{ persistentSchemas: ['dbt', 'marts'] }, 'lacks "marts": pgro makes', ['dbt', 'marts']],
    [FROM_CANOPY, 'canopy decides which schemas', 'all'],
  ])('refuse %j until the printed line lets pgro drop the schemas', (copy, words, consent) => {
    const errors = (replicaOperator: object) =>
      problems(copy, { canopy: CANOPY, replicaOperator }).filter((line) => /^error/.test(line));
    const refused = errors({ mayDropSchemas: ['dbt'] });
    expect(refused).toEqual([expect.stringContaining(`replicaOperator.mayDropSchemas: ${words}`)]);
    const printed = JSON.parse(`{${/^ +(".*),$/m.exec(refused[0]!)![1]}}`);
    expect(printed).toEqual({ mayDropSchemas: consent });
    expect(errors(printed)).toEqual([]);
  });

  test('ask for no consent without persistent schemas', () => {
    expect(problems({}, { replicaOperator: { mayDropSchemas: undefined } })).toEqual([]);
  });

  const marked = { copies: { labels: { 'pgro.bes.au/managed-by': 'pgro-canopy' } } };
  const anonymous = { canopy: CANOPY, replicaOperator: { deviceCertificateSecret: undefined } };
  const named = { source: { canopy: { ...GROUP, group: 'north' } } };
  test.each<[RegExp, object, object?]>([
    [/^error replicas.copy.source.canopy: needs the address/, FROM_CANOPY],
    [/^error namespaces.copies.labels.*lets pgro delete/, {}, { namespaces: marked }],
    [/^warning replicas.copy.source.canopy: .*whole worklist/, FROM_CANOPY, { canopy: CANOPY }],
    [
      /^warning replicas.copy.source.canopy.group: "north" is not a UUID/,
      named,
      { canopy: CANOPY },
    ],
    [/^warning replicaOperator: has no way to log in/, FROM_CANOPY, anonymous],
    [
      /^warning replicaOperator.image: .*latest.*pin/,
      {},
      { replicaOperator: { image: undefined } },
    ],
    [/^warning replicaOperator.image: .*pin/, {}, { replicaOperator: { image: 'host:5000/pgro' } }],
    [/^warning replicas.copy.schedule: .*every minute/, { schedule: '* */6 * * *' }],
    [/^error replicas.copy.checks: .*verified without running them/, { checks: ['SELECT true'] }],
    [/^warning replicas.copy.timeoutMinutes: has no effect/, { timeoutMinutes: 5 }],
    [/^warning replicas.copy.overdueAfter: has no effect/, { overdueAfter: '1d' }],
    [/^warning .*priorityClassName: has no effect/, { placement: { priorityClassName: 'high' } }],
    [/^warning sync.webhooks: does not cover/, {}, { sync: { webhooks: { chat: CANOPY } } }],
  ])('say %s', (expected, copy, more = {}) => {
    expect(problems(copy, more)).toContainEqual(expect.stringMatching(expected));
  });
});
