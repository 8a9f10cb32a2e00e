// What the admission policies share.
import type { Construct } from 'constructs';
import { apiGroup, type Fields, KINDS, type Manifest, type ObjectType } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { emit } from '../base/emit';

/** The field managers of `pulumi up` and of the command, which make these checks themselves. */
export const OWN_MANAGERS = ['keelson', 'keelson-operations'];

/** Matches by who asks, since a mark on the object would come back with any copy of it. */
export const UNCHECKED = {
  name: 'unchecked',
  expression: `!(request.options.?fieldManager.orValue('') in ${JSON.stringify(OWN_MANAGERS)})`,
};

/** CEL. Empty when the object lacks it. */
export const annotation = (object: string, key: string): string =>
  `${object}.metadata.?annotations[?'${key}'].orValue('')`;

/** CEL: whether a Cluster is in service. */
export const serves = (object: string): string =>
  `${object}.spec.?inheritedMetadata.?labels[?'${LABELS.serving}'].orValue('') == 'true'`;

export const resourceOf = ({ kind }: ObjectType): string => `${kind.toLowerCase()}s`;

export function resourceRule(type: ObjectType, operations: readonly string[]): Fields {
  const resources = [resourceOf(type)];
  return { apiGroups: [apiGroup(type)], apiVersions: ['*'], resources, operations };
}

export const inNamespace = (name: string): Fields => ({
  matchLabels: { 'kubernetes.io/metadata.name': name },
});

/** A policy, and the binding that puts it in force. */
export function addPolicy(
  scope: Construct,
  metadata: Manifest['metadata'],
  spec: Fields,
  paramRef?: Fields,
): void {
  emit(scope, KINDS.admissionPolicy, metadata, { spec });
  emit(scope, KINDS.admissionPolicyBinding, metadata, {
    spec: {
      policyName: metadata.name,
      validationActions: ['Deny'],
      paramRef: paramRef && { ...paramRef, parameterNotFoundAction: 'Allow' },
    },
  });
}

/** `refuses` and `message` are CEL. */
export interface Rule {
  readonly type: ObjectType;
  readonly operation: 'CREATE' | 'UPDATE';
  readonly refuses: string;
  readonly message: string;
}
