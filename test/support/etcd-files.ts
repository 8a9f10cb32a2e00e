export const ETCD = {
  namespace: 'infra',
  version: '3.6.17',
  storage: '2Gi',
  backup: { strategy: 'nightly' },
};
export const S3 = {
  bucket: 'backups',
  endpoint: 'https://s3.example.org',
  credentialsSecret: 'keys',
  readOnlySecret: 'reader',
};
export const RESTORE = { id: 'undo', to: { snapshot: 'coord-20261224-020000-k3x9' } };
export const CERT_MANAGER = { kind: 'cert-manager', issuer: { name: 'ca' } };

/** A sound environment with the etcd cluster `coord`, and these settings on top. */
export function withEtcd(settings: any = {}, coord: object = {}): any {
  return {
    name: 'prod',
    target: { kind: 'k3s', context: 'prod' },
    commandImage: 'example.org/keelson:1',
    recoveryKey: 'age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p',
    ...settings,
    etcdStrategies: { nightly: { s3: S3 }, ...settings.etcdStrategies },
    etcd: { coord: { ...ETCD, ...coord }, ...settings.etcd },
  };
}

export const coord = (settings: object) => withEtcd({}, settings);

/** With these fields in the strategy, and these parameters for it. */
export const strategy = (s3: object, parameters: object = {}) =>
  withEtcd(
    { etcdStrategies: { nightly: { s3: { ...S3, ...s3 } } } },
    { backup: { strategy: 'nightly', parameters } },
  );

export const inStore = (main: object, s3?: object) =>
  withEtcd({ stores: { main }, etcdStrategies: { nightly: { store: 'main', s3 } } });
