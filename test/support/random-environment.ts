// Valid environments in which every setting occurs, with text that is awkward to quote.
import fc from 'fast-check';
import type { EnvironmentFile } from 'keelson';
import { ALERT_NAMES } from '../../constructs/monitoring/alerts';
import { database } from './random-database';
import { etcdSections } from './random-etcd';
import { gitopsSections } from './random-gitops';
import {
  configMap,
  Dice,
  image,
  key,
  noted,
  placement,
  probe,
  probes,
  resources,
  workload,
} from './random-parts';
import { replicaSections } from './random-replicas';

function store(dice: Dice, name: string, keyless: boolean): object {
  const { some, pick, flag } = dice;
  const shared = some({ path: pick('team/pg', '/a/') });
  const bucket = `${name}-backups`;
  const picked = pick<object>(
    {
      kind: 's3',
      bucket,
      ...shared,
      credentialsSecret: 's3',
      ...some({
        endpoint: 'https://s3.example.org/',
        endpointCA: key('ca.crt'),
        region: 'eu-west-1',
        keys: some({ accessKeyId: 'id', secretAccessKey: 'key', sessionToken: 'token' }),
      }),
    },
    {
      kind: 's3',
      bucket,
      ...shared,
      iamRole: pick<unknown>(true, 'arn:aws:iam::1:role/pg'),
      readOnlyRole: 'arn:aws:iam::1:role/reader',
    },
    {
      kind: 'gcs',
      bucket,
      ...shared,
      ...(keyless && flag() ? {} : { credentialsSecret: 'gcs' }),
      ...some({ credentialsKey: 'key.json', external: flag(), location: 'EU' }),
    },
    {
      kind: 'azure',
      account: 'acme',
      container: bucket,
      ...shared,
      ...pick<object>(
        { clientId: 'c0ffee', readOnlyClientId: 'decade' },
        {
          credentialsSecret: 'azure',
          ...some({
            keys: pick<object>(
              { connectionString: 'all' },
              { storageAccount: 'name', storageKey: 'key' },
              { storageSasToken: 'sas' },
            ),
          }),
        },
      ),
    },
    {
      kind: 'in-cluster',
      shared: true,
      ...shared,
      ...workload(dice, 'weed'),
      ...some({
        namespace: 'stores',
        bucket,
        storage: '1Gi',
        storageClass: 'slow',
        protect: flag(),
        overrides: noted('Deployment', dice),
      }),
    },
  );
  return (picked as any).kind === 'in-cluster' ||
    'readOnlyRole' in picked ||
    'readOnlyClientId' in picked
    ? picked
    : { ...picked, readOnlySecret: `${name}-reader` };
}

function app(dice: Dice, terdut: boolean): object {
  const { some, pick, flag, text } = dice;
  const wired = {
    database: 'orders',
    ...some({ role: 'reader', databaseName: text(), pooler: 'pool', verifyTls: flag() }),
  };
  const outside = pick<object>(
    { dsn: key('dsn') },
    { dsn: 'postgres://app@db.example.org/app', dsnPassword: key('password') },
  );
  const kind = terdut
    ? {
        kind: 'terdut',
        hostname: 'alerts.example.org',
        passwordLogin: flag(),
        ...some({
          port: 9090,
          sweeper: some({ staleAfter: '1h', archiveAfter: '24h' }),
          deadman: some({ matchers: 'alertname="Watchdog"', timeout: '5m', severity: 'page' }),
          ntfy: {
            url: 'https://ntfy.example.org',
            ...some({ fallbackTopic: text(), repeat: '10m', token: key('token') }),
          },
          oidc: {
            issuer: 'https://id.example.org',
            clientId: text(),
            ...some({
              name: text(),
              scopes: 'openid email',
              sessionMaxAge: '8h',
              clientSecret: key('oidc'),
              allowedGroups: ['a', 'b'],
              adminGroup: 'a',
            }),
          },
        }),
      }
    : { port: 8080, ...pick<object>({ singleton: true }, { kind: 'generic', replicas: 3 }) };
  return {
    namespace: pick('shop', 'web'),
    ...workload(dice, 'api'),
    image: image('api'),
    ...kind,
    ...pick<object>(wired, wired, outside, terdut ? wired : {}),
    ...some({
      command: ['/api'],
      args: [text()],
      env: { NOTE: text(), DEBUG: flag(), TOKEN: key('token') },
      envFromSecrets: ['more'],
      probes: probes(dice, some({ path: '/healthz' })),
      user: 1001,
      writableRoot: flag(),
      wait: flag(),
      overrides: noted('Deployment', dice),
    }),
  };
}

function platform(dice: Dice): object {
  const { some, pick, flag } = dice;
  const installed = (name: string, deployment: string) => ({
    ...workload(dice, name),
    ...some({ probes: probes(dice), overrides: noted(`Deployment/${deployment}`, dice) }),
  });
  const peer = () =>
    pick<object>(
      { namespace: 'web', ...some({ labels: { a: 'on' } }) },
      { cidr: pick('192.0.2.0/24', '2001:db8::/32') },
    );
  const traffic = () =>
    some({ clients: [peer()], egress: [{ port: 443, ...some({ to: peer() }) }] });
  const volume = (source: object) => ({
    size: '30Gi',
    node: 'node-1',
    source,
    ...some({ labels: { use: 'spare' } }),
  });
  return some({
    operator: pick<object>(
      { version: '1.30.2', ...installed('operator', 'cnpg-controller-manager') },
      { external: true, namespace: 'postgres' },
    ),
    plugin: pick<object>(
      {
        ...installed('plugin', 'barman-cloud'),
        ...some({
          version: 'v0.14.0',
          certificates: pick('cert-manager', 'self-signed'),
          sidecarImage: image('sidecar'),
        }),
      },
      { external: true },
    ),
    certManager: some({
      version: '1.21.1',
      external: flag(),
      images: some({
        controller: image('c'),
        cainjector: image('i'),
        webhook: image('w'),
        acmesolver: image('a'),
      }),
      resources: resources(dice),
      placement: placement(dice),
      probes: some({ readiness: probe(dice), liveness: probe(dice) }),
      overrides: noted('Deployment/cert-manager', dice),
    }),
    images: some({
      replace: { 'ghcr.io': 'mirror.example.org/ghcr' },
      pullPolicy: pick('Always', 'IfNotPresent', 'Never'),
      pullSecrets: ['pull'],
    }),
    mirror: '../upstream',
    admissionPolicy: flag(),
    networkPolicies: pick<unknown>(
      flag(),
      some({
        apiServer: some({ cidrs: ['192.0.2.0/28'], ports: [6443] }),
        prometheus: peer(),
        databases: { orders: traffic() },
        apps: { api: traffic() },
        replicas: { 'from-archive': traffic() },
        worklist: traffic(),
      }),
    ),
    monitoring: pick<unknown>(
      flag(),
      some({
        labels: { release: 'on' },
        alerts: flag(),
        alertLabels: { team: dice.text() },
        exclude: [ALERT_NAMES[0]],
        backupAgeHours: 30,
      }),
    ),
    namespaces: { shop: some({ external: flag(), labels: { team: 'on' } }) },
    staticVolumes: {
      spare: {
        ...some({ external: flag() }),
        volumes: {
          'spare-1': volume({ kind: 'local', path: '/mnt/pg' }),
          'spare-2': volume({
            kind: 'iscsi',
            portal: '192.0.2.1:3260',
            iqn: 'iqn.2000-01.org.example:pg',
            lun: 1,
            ...some({ fsType: 'xfs' }),
          }),
        },
      },
    },
    objects: [configMap('further', dice, 'default')],
    overrides: noted('ServiceAccount', dice),
  });
}

const randomEnvironment: fc.Arbitrary<EnvironmentFile> = fc.gen().map((draw) => {
  const dice = new Dice(draw);
  const { some, pick } = dice;
  const kind = pick('k3d', 'k3s', 'kubernetes', 'gke', 'gke', 'eks');
  const google = {
    project: 'acme-prod',
    location: 'europe-west1',
    ...some({
      privateCluster: {
        network: 'main',
        controlPlaneCidr: '172.16.0.0/28',
        ...some({ nodeTags: ['gke'] }),
      },
    }),
  };
  const stores = {
    main: store(dice, 'main', kind === 'gke'),
    other: store(dice, 'other', kind === 'gke'),
  };
  const major = pick(14, 16, 17, 18);
  // The longest name that a Cluster may have, since other names are made from it.
  const second = pick('staging', 'a-name-of-fifty-characters-is-the-longest-allowed1');
  const file = {
    name: 'random',
    target: {
      kind,
      context: 'random',
      ...some({ storageClass: 'standard', clusterDomain: 'k8s.example' }),
      ...(kind === 'gke' && google),
      ...(kind === 'eks' && {
        cluster: 'random',
        region: 'eu-west-1',
        ...some({ autoMode: true, snapshotController: true }),
      }),
    },
    recoveryKey: 'age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p',
    stores,
    databases: {
      orders: database(dice, 'orders', major, stores),
      [second]: database(dice, second, major, stores, 'orders'),
    },
    apps: { api: app(dice, false), alerts: app(dice, true) },
    ...platform(dice),
    ...gitopsSections(dice),
    ...(major === 14 && { keepNames: ['undefined/pg'] }),
    ...some({ acceptLoss: ['remove database shop/old'] }),
    ...etcdSections(dice, stores),
  };
  return { ...file, ...replicaSections(dice, file) } as unknown as EnvironmentFile;
});

export function randomEnvironments(count: number, seed = 2026): EnvironmentFile[] {
  return fc.sample(fc.noBias(randomEnvironment), { seed, numRuns: count });
}
