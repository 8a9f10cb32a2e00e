import type { ApiServer, Stored } from './api-server';

export interface Request {
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
  readonly namespace?: string;
  /** A `list` and a `create` have none, so a rule with names never allows them. */
  readonly name?: string;
}

/** By the Roles that are bound in the request's namespace. */
export function isAllowed(
  api: ApiServer,
  account: { name: string; namespace: string },
  { verb, group, resource, namespace, name }: Request,
): boolean {
  const isAccount = (subject: Stored): boolean =>
    subject.name === account.name && subject.namespace === account.namespace;
  return api
    .list('RoleBinding', { namespace })
    .filter(({ subjects }) => subjects.some(isAccount))
    .flatMap(({ roleRef }) => api.get('Role', roleRef.name, namespace)?.rules ?? [])
    .some(
      ({ verbs, apiGroups, resources, resourceNames }) =>
        verbs.includes(verb) &&
        apiGroups.includes(group) &&
        resources.includes(resource) &&
        (resourceNames?.includes(name) ?? true),
    );
}
