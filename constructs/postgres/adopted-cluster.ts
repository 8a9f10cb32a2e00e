// A Cluster that existed before us. Any default of ours would change its pods, and restart them.
import type { Fields } from '../../core/manifest';
import { merge, unlessEmpty } from '../../core/merge';
import { operatorNames } from '../../core/names';
import type { PostgresClusterProps } from './postgres-cluster-props';

/** Keeps a field only where a setting asks for it. */
const unless = (setting: unknown): null | undefined => (setting === undefined ? null : undefined);

function withoutDefaults(spec: Fields, props: PostgresClusterProps): Fields {
  const { placement, update, identity } = props;
  const spread = unless(placement?.spread);
  const bare = merge(spec, {
    serviceAccountName: null,
    probes: null,
    smartShutdownTimeout: null,
    imagePullPolicy: null,
    enablePDB: null,
    primaryUpdateStrategy: unless(update?.strategy),
    primaryUpdateMethod: unless(update?.method),
    affinity: { enablePodAntiAffinity: spread, podAntiAffinityType: spread, topologyKey: null },
    superuserSecret:
      identity.superuser?.secret === operatorNames.superuserSecret(props.name ?? identity.name)
        ? null
        : undefined,
    bootstrap: null,
    externalClusters: null,
  });
  return { ...bare, affinity: unlessEmpty(bare.affinity as Fields) };
}

/** Never run again, but the operator still reads from it whose password to keep, and where. */
function pastBootstrap({ identity, name = identity.name }: PostgresClusterProps): Fields {
  const { username, secret } = identity.owner;
  const given = secret === operatorNames.ownerSecret(name) ? undefined : { name: secret };
  return { initdb: { database: identity.database, owner: username, secret: given } };
}

/** The spec that we would give a Cluster, cut down to what was asked for, plus its own fields. */
export function adoptedSpec(spec: Fields, props: PostgresClusterProps, own: Fields): Fields {
  const bootstrap = own.bootstrap ? undefined : pastBootstrap(props);
  return merge({ ...withoutDefaults(spec, props), bootstrap }, own);
}
