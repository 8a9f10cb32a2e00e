// Names that Kubernetes, CloudNativePG, its plugin and cert-manager choose, and operations look for.

/** Upstream's manifests and Helm charts agree on this label. */
export const APP_NAME = 'app.kubernetes.io/name';
export const APP_INSTANCE = 'app.kubernetes.io/instance';
/** The values of `APP_NAME` on cert-manager's Deployments, the controller's first. */
export const CERT_MANAGER_PARTS = ['cert-manager', 'cainjector', 'webhook'] as const;

/** On the pods of a Cluster's Jobs. */
export const JOB_ROLE = 'cnpg.io/jobRole';
/** On the Service by which the operator finds a plugin. */
export const PLUGIN_LABEL = 'cnpg.io/pluginName';
/** The operator watches only the Secrets that it owns, and those with this label. */
export const RELOAD_LABEL = 'cnpg.io/reload';
/** The container that the backup plugin adds to each instance. */
export const SIDECAR = 'plugin-barman-cloud';
