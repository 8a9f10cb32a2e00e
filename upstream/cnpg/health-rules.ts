// What the operators' statuses mean. Our own waits, Flux and Argo CD all go by these.
export const HEALTHY = 'Cluster in healthy state';
export const UNRECOVERABLE = 'Cluster is unrecoverable and needs manual intervention';

/** A Cluster's phases that waiting does not cure. */
export const DEAD_ENDS = [
  UNRECOVERABLE,
  'Waiting for user action',
  'Not enough disk space',
  'Cluster has incomplete or invalid image catalog',
  'Cluster cannot execute instance online upgrade due to missing architecture binary',
  'Invalid cluster definition',
];

export const ETCD_HEALTHY = 'QuorumHealthy';

/** Reasons of `Available` that the etcd operator does not recover from by itself. */
export const ETCD_DEAD_ENDS = [
  'BootstrapFailed',
  'DeadlineExceeded',
  'AuthRequiredNotConfigured',
  'AuthCredentialsRejected',
];
