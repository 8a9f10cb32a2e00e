import * as kubernetes from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import { withConsents } from '../../charts/units/consents';
import { isProtected } from '../../charts/units/protection';
import { isKind, KINDS, type Labels, type Manifest, qualifiedName } from '../../core/manifest';
import { merge } from '../../core/merge';
import { ANNOTATIONS } from '../../core/names';
import { isReviewed } from '../../operations/pending-changes/deployed';
import { PULUMI_MANAGER } from '../../operations/pending-changes/foreign-objects';
import type { Children } from './children';

export interface Registration {
  readonly dependsOn: pulumi.Resource[];
  /** A restore may have created the object first, so Pulumi takes it over instead of failing. */
  readonly adopt?: boolean;
  /** It is live and this environment's, but the state may lack it. No field is taken by force. */
  readonly marked?: boolean;
  readonly skipAwait?: boolean;
  /** From a bundle. No rendering holds it, so a review would take it for one that has left. */
  readonly upstream?: boolean;
  /** It is valid only once the restore that is due has run. */
  readonly afterRestore?: boolean;
}

// Pulumi would wait for a Service's endpoints and a claim's volume, which come in later waves.
const NEVER_AWAITED = [KINDS.service, KINDS.claim];

const FORCED = { 'pulumi.com/patchForce': 'true' };

function typeToken({ apiVersion, kind }: Manifest): string {
  return `kubernetes:${apiVersion === 'v1' ? 'core/v1' : apiVersion}:${kind}`;
}

/** Registers rendered objects with Pulumi, one resource each, named by Kubernetes identity. */
export class Bridge {
  private readonly strict: kubernetes.Provider;
  private readonly adopting: kubernetes.Provider;

  constructor(private readonly children: Children) {
    const { environment, kubeconfig } = children;
    const settings = {
      // Empty selects kubectl's rules. Left out, the state would keep the text of $KUBECONFIG.
      kubeconfig: kubeconfig ?? '',
      context: environment.target.context,
      // Without it, an edit to the kubeconfig could replace the provider and all under it.
      clusterIdentifier: environment.name,
      enableConfigMapMutable: true,
      enableSecretMutable: true,
    };
    this.strict = children.add(kubernetes.Provider, 'cluster', settings);
    this.adopting = children.add(kubernetes.Provider, 'cluster-adopting', {
      ...settings,
      upsertExistingObjects: true,
    });
  }

  register(
    object: Manifest,
    { dependsOn, adopt, marked, skipAwait, afterRestore, upstream }: Registration,
  ): pulumi.Resource {
    const { name, acceptLoss } = this.children.environment;
    const unawaited = skipAwait || NEVER_AWAITED.some((type) => isKind(object, type));
    const reviewed = !upstream && isReviewed(object);
    const annotations = {
      ...PULUMI_MANAGER,
      ...(!adopt && { [ANNOTATIONS.appliedBy]: name }),
      ...(reviewed && { [ANNOTATIONS.deployedBy]: name }),
      ...(unawaited && { 'pulumi.com/skipAwait': 'true' }),
      // An unknown input spares it the preview's dry run, which admission would rightly refuse.
      ...(afterRestore &&
        pulumi.runtime.isDryRun() && { [ANNOTATIONS.generation]: pulumi.runtime.unknownValue }),
      ...(adopt && FORCED),
    };
    // Both have one `clusterIdentifier`, so a move from one to the other changes nothing.
    const provider = adopt || marked ? this.adopting : this.strict;
    const protect = isProtected(object);
    const applied = reviewed ? withConsents(object, acceptLoss) : object;
    return this.resource(applied, annotations, { provider, dependsOn, protect });
  }

  /**
   * Lets go of a Cluster that a switch takes out of service. It is no longer rendered, but Pulumi
   * may not even forget a protected resource. So for as long as it is kept, it stays registered as
   * one that Pulumi neither changes nor deletes.
   */
  release(cluster: Manifest): void {
    // With no earlier state this is applied. Under a manager of its own it removes no field, and
    // takes only the annotation that names the manager.
    const annotations = { 'pulumi.com/patchFieldManager': 'keelson-released', ...FORCED };
    this.resource(cluster, annotations, {
      provider: this.adopting,
      retainOnDelete: true,
      ignoreChanges: ['metadata', 'spec'],
    });
  }

  private resource(
    object: Manifest,
    annotations: Labels,
    options: pulumi.CustomResourceOptions,
  ): pulumi.Resource {
    const inputs = merge(object, { metadata: { annotations } });
    return this.children.addCustom(typeToken(object), qualifiedName(object), inputs, options);
  }
}
