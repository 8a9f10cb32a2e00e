import type { Construct } from 'constructs';
import { KINDS, type Manifest, type Namespaced, type ObjectMeta } from '../../core/manifest';
import { emit, emitManifest } from './emit';

export interface Rule {
  readonly apiGroups: readonly string[];
  readonly resources: readonly string[];
  readonly verbs: readonly string[];
  readonly resourceNames?: readonly string[];
}

export const READ = ['get', 'list', 'watch'] as const;
export const WRITE = [...READ, 'create', 'update', 'patch'];
export const OWN = [...WRITE, 'delete'];

export function rule(group: string, resources: readonly string[], verbs: readonly string[]): Rule {
  return { apiGroups: [group], resources, verbs };
}

/** An empty list of names gives no rule, since Kubernetes reads an empty list as every object. */
export function only(names: readonly string[], limited: Rule): Rule[] {
  return names.length > 0 ? [{ ...limited, resourceNames: names }] : [];
}

/** Binds a Role, or a ClusterRole when the binding has no namespace. */
export function binding(metadata: ObjectMeta, role: string, to: Namespaced): Manifest {
  const kind = metadata.namespace ? 'Role' : 'ClusterRole';
  return {
    ...(metadata.namespace ? KINDS.roleBinding : KINDS.clusterRoleBinding),
    metadata,
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind, name: role },
    subjects: [{ kind: 'ServiceAccount', name: to.name, namespace: to.namespace }],
  };
}

/** A role and its binding under one name. */
export function grant(scope: Construct, role: ObjectMeta, to: Namespaced, rules: Rule[]): void {
  emit(scope, role.namespace ? KINDS.role : KINDS.clusterRole, role, { rules });
  emitManifest(scope, binding(role, role.name, to));
}

export function grantLeaderElection(scope: Construct, operator: string, to: Namespaced): void {
  grant(scope, { name: `${operator}-leader-election`, namespace: to.namespace }, to, [
    rule('coordination.k8s.io', ['leases'], WRITE),
    rule('', ['events'], ['create', 'patch']),
  ]);
}
