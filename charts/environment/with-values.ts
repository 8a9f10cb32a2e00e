// An environment as Flux would leave it, for operations, which plan from the file.
import type { Fields } from '../../core/manifest';
import { merge } from '../../core/merge';
import { fillVariables, variablesInText } from '../fields/flux-variables';
import type { Environment } from '../schema/environment';
import { expand, type Template, type TemplateContext } from '../schema/template';
import { type Destination, locateSnapshots } from '../stores/snapshot-folder';

type Fill = (text: string) => string;

function mapEntries<T>(
  entries: Record<string, T>,
  change: (entry: T, name: string) => Fields,
): Fields {
  return Object.fromEntries(Object.entries(entries).map(([name, it]) => [name, change(it, name)]));
}

function filledTemplate(template: Template, fill: Fill): Template {
  return (context: TemplateContext) => {
    const result = expand(template, context);
    if ('fault' in result) throw new Error(result.fault);
    return fill(result.text);
  };
}

/** The tree chose it without knowing the endpoint, and an EtcdCluster's bootstrap cannot change. */
function renderedPathStyle(environment: Environment, strategy: string): boolean | undefined {
  for (const [name, { backup, copyOf, restores }] of Object.entries(environment.etcd)) {
    const uses: (Destination | false | undefined)[] = [
      backup,
      ...[copyOf, ...restores].map((entry) => entry?.from),
    ];
    for (const use of uses) {
      if (!use || use.strategy !== strategy) continue;
      const place = locateSnapshots(environment, { owner: name, reader: name }, use);
      if (!Array.isArray(place) && variablesInText(place.folder.endpoint).length > 0) {
        return place.folder.forcePathStyle;
      }
    }
  }
  return undefined;
}

/** `input` is the file that `environment` was read from. The result passes every check again. */
export function withValues(
  input: unknown,
  environment: Environment,
  values: ReadonlyMap<string, string>,
): Fields {
  // Flux reads an empty value as it reads any other, but no store has an empty name.
  const fill: Fill = (text) => fillVariables(text, (name) => values.get(name) || undefined);
  const stores = mapEntries(environment.stores, (store) => ({
    ...('bucket' in store && { bucket: fill(store.bucket) }),
    ...('container' in store && { container: fill(store.container) }),
    ...('endpoint' in store && store.endpoint && { endpoint: fill(store.endpoint) }),
  }));
  const etcdStrategies = mapEntries(environment.etcdStrategies, ({ s3 }, name) => {
    const forcePathStyle = renderedPathStyle(environment, name);
    return {
      s3: {
        ...(s3.bucket && { bucket: filledTemplate(s3.bucket, fill) }),
        ...(s3.endpoint && { endpoint: filledTemplate(s3.endpoint, fill) }),
        ...(forcePathStyle !== undefined && { forcePathStyle }),
      },
    };
  });
  return merge(input as Fields, { stores, etcdStrategies });
}
