import type { Construct } from 'constructs';
import { GeneratedSecret } from '../../constructs/base/generated-secret';
import type { StoreAccess } from '../../constructs/stores/object-store';
import { kindOf } from '../schema/store';
import type { AccessRequest, KeyReferences } from '../store-kinds/store-kind';
import { type ArchiveLocation, credentialsSecretOf } from './archive-location';

/** How an ObjectStore reaches a location. Also asks for the Secrets that this needs. */
export function storeAccess(
  scope: Construct,
  objectStore: { readonly name: string; readonly namespace: string },
  location: ArchiveLocation,
): StoreAccess {
  const { store, secretsFrom, insteadOf } = location;

  // An ObjectStore reads only its own namespace, so Secrets from another are copied beside it.
  const secret: AccessRequest['secret'] = (
    purpose,
    { namespace = secretsFrom, ...from },
    fields,
  ) => {
    const entries = Object.entries(fields).flatMap(([field, key]) => (key ? [{ field, key }] : []));
    const keys = entries.map(({ key }) => key);
    const name = namespace ? `${objectStore.name}-store-${purpose}` : from.name;
    new GeneratedSecret(scope, `${objectStore.name}-${purpose}`, {
      name,
      namespace: objectStore.namespace,
      recipe: namespace
        ? { kind: 'copy', from: { namespace, ...from }, keys }
        : { kind: 'external', keys },
    });
    const references = entries.map(({ field, key }) => [field, { secret: name, key }]);
    return Object.fromEntries(references) as KeyReferences<typeof fields>;
  };

  const name = credentialsSecretOf(location);
  return kindOf(store).access(store, {
    ...location,
    secret,
    credentials: (keys) => (name ? secret('keys', { name, insteadOf }, keys) : undefined),
  });
}
