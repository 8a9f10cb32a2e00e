import * as z from 'zod';
import { PLUGIN_VERSION } from '../../constructs/operators/barman-cloud-plugin';
import { CERT_MANAGER_VERSION } from '../../constructs/operators/cert-manager';
import {
  OPERATOR_NAMESPACE,
  OPERATOR_VERSION,
} from '../../constructs/operators/cloudnative-pg-operator';
import {
  ETCD_OPERATOR_NAMESPACE,
  ETCD_OPERATOR_VERSION,
} from '../../constructs/operators/etcd-operator';
import { CHOICES, RULES } from '../../core/value-rules';
import {
  external,
  flag,
  inForm,
  inRange,
  line,
  matching,
  release,
  section,
} from '../fields/fields';
import { labels, overrides, podFields, probeTiming, size } from '../fields/kubernetes';
import { imageName, namespace, objectName } from '../fields/names';

const EKS_CLUSTER = /^[A-Za-z0-9][-\w]{0,99}$/;
const AWS_REGION = /^[a-z]{2,4}(-[a-z][a-z0-9]*)+-\d+$/;

const cluster = {
  context: line.describe('The kubeconfig context. Keelson never uses another.'),
  storageClass: objectName
    .optional()
    .describe(
      "The StorageClass of volumes that name none. Default: the cluster's default, " +
        '`premium-rwo` on GKE, or a gp3 class that Keelson adds on EKS.',
    ),
  clusterDomain: objectName.default('cluster.local'),
};

export const target = z.discriminatedUnion('kind', [
  section({ kind: z.enum(['k3d', 'k3s', 'kubernetes']), ...cluster }),
  section({
    kind: z.literal('gke'),
    ...cluster,
    project: matching(/^[a-z][-a-z0-9]{4,28}[a-z0-9]$/, 'use the id of a Google Cloud project')
      .optional()
      .describe(
        'The Google Cloud project. Needed for Workload Identity, buckets and the firewall rule.',
      ),
    location: line.optional().describe('The region of the buckets that Pulumi creates.'),
    privateCluster: section({
      network: line,
      controlPlaneCidr: z.cidrv4({ error: 'use a range such as "172.16.0.0/28"' }),
      nodeTags: z
        .array(line)
        .optional()
        .describe(
          'The network tags of the nodes that the firewall rule applies to. Default: every machine ' +
            'in the network.',
        ),
    })
      .optional()
      .describe('Adds a firewall rule that lets the control plane reach the webhook ports.'),
  }),
  section({
    kind: z.literal('eks'),
    ...cluster,
    cluster: matching(
      EKS_CLUSTER,
      'use the name that "aws eks list-clusters" prints, not an ARN',
    ).describe("The EKS cluster's name."),
    region: matching(AWS_REGION, 'use a region of AWS, such as "eu-west-1"').describe(
      'The region of the cluster, and of the buckets that name none.',
    ),
    autoMode: flag
      .default(false)
      .describe('Set this if the cluster runs in EKS Auto Mode, which has its own EBS driver.'),
    snapshotController: flag
      .optional()
      .describe('Pulumi installs the add-on `snapshot-controller`, which volume snapshots need.'),
  }),
]);

export type GkeTarget = Extract<z.output<typeof target>, { kind: 'gke' }>;
export type EksTarget = Extract<z.output<typeof target>, { kind: 'eks' }>;

const workload = {
  external,
  image: imageName.optional(),
  ...podFields,
  probes: section({
    startup: probeTiming.optional(),
    readiness: probeTiming.optional(),
    liveness: probeTiming.optional(),
  }).optional(),
  overrides,
};

export const operator = section({
  version: release.prefault(OPERATOR_VERSION),
  namespace: namespace
    .default(OPERATOR_NAMESPACE)
    .describe('You can change this only with `external: true`.'),
  ...workload,
});

export const plugin = section({
  version: release.prefault(PLUGIN_VERSION),
  certificates: z
    .enum(CHOICES.pluginCertificates.values)
    .default('cert-manager')
    .describe(
      '`self-signed` needs no cert-manager. `pulumi up` and `keelson secrets` then renew the ' +
        'certificates.',
    ),
  sidecarImage: imageName.optional(),
  ...workload,
});

export const etcdOperator = section({
  version: release.prefault(ETCD_OPERATOR_VERSION),
  namespace: namespace.default(ETCD_OPERATOR_NAMESPACE),
  ...workload,
});

export const certManager = section({
  version: release.prefault(CERT_MANAGER_VERSION),
  external,
  images: section({
    controller: imageName.optional(),
    cainjector: imageName.optional(),
    webhook: imageName.optional(),
    acmesolver: imageName.optional(),
  }).optional(),
  ...podFields,
  probes: section({
    readiness: probeTiming.optional(),
    liveness: probeTiming.optional(),
  }).optional(),
  overrides,
});

export const images = section({
  replace: z
    .record(imageName, imageName)
    .default({})
    .describe(
      'Each key is an image, a repository or a registry, and its value is the replacement. The ' +
        'longest key that matches is used.',
    ),
  pullPolicy: z.enum(CHOICES.pullPolicy.values).default('IfNotPresent'),
  pullSecrets: z
    .array(objectName)
    .optional()
    .describe('Image pull Secrets. They must exist in every namespace.'),
});

export const namespaceSettings = section({
  external: flag
    .default(false)
    .describe(
      'Set this if the namespace is created in another way. Keelson then does not create it.',
    ),
  labels: labels.optional(),
});

const volumeSource = z.discriminatedUnion('kind', [
  section({
    kind: z.literal('iscsi'),
    portal: line,
    iqn: inForm(RULES.iqn),
    lun: inRange(RULES.lun),
    fsType: line.optional(),
  }),
  section({ kind: z.literal('local'), path: inForm(RULES.absolutePath) }),
]);

export const staticClass = section({
  external: flag.default(false).describe('The StorageClass exists already.'),
  volumes: z.record(
    objectName,
    section({ size, node: objectName, labels: labels.optional(), source: volumeSource }),
  ),
});
