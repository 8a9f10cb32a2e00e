import * as z from 'zod';
import { flag, line, mapKey, matching, scalar, section } from '../fields/fields';
import { overrides } from '../fields/kubernetes';
import { namespace, objectName } from '../fields/names';

const path = matching(
  /^(\.\/|\/)?((?!\.\.?(\/|$))[-\w.]+(\/|$))*\.?$/,
  'use a folder below the root of the repository, such as "manifests"',
)
  .transform((given) => given.replace(/^\.?\/|\/$|(^|\/)\.$/g, ''))
  .default('manifests')
  .describe("The folder that `keelson synth --out` writes to, relative to the repository's root.");

const duration = matching(/^([1-9]\d*[hms])+$/, 'use a duration such as "10m" or "1h30m"');

const variableName = mapKey(matching(/^[A-Za-z_]\w*$/, 'use a name such as "S3_BUCKET"'));

const flux = section({
  kind: z.literal('flux'),
  path,
  namespace: namespace
    .default('flux-system')
    .describe('The namespace of the Kustomizations. It must exist.'),
  source: section({
    kind: z.enum(['GitRepository', 'OCIRepository', 'Bucket']).default('GitRepository'),
    name: objectName.default('flux-system'),
    namespace: namespace.optional().describe('Default: the namespace of the Kustomizations.'),
  })
    .prefault({})
    .describe('The Flux source that holds what `keelson synth` writes.'),
  interval: duration.default('10m').describe('How often drift is corrected.'),
  retryInterval: duration.default('1m'),
  timeout: duration.default('10m').describe('How long a unit may take to become healthy.'),
  substitute: z
    .record(variableName, scalar)
    .default({})
    .describe(
      'Values for `${VARIABLE}` in endpoints and bucket names. They take priority over ' +
        '`substituteFrom`.',
    ),
  substituteFrom: z
    .array(
      section({
        kind: z.enum(['ConfigMap', 'Secret']),
        name: objectName,
        optional: flag.optional(),
      }),
    )
    .default([])
    .describe(
      'ConfigMaps or Secrets with more values, in the namespace of the Kustomizations. A later ' +
        'one takes priority.',
    ),
  overrides,
});

const repository = matching(/^\S+$/, 'use a URL such as "https://example.org/team/gitops.git"')
  .refine((given) => !/^https?:\/\/[^/]*@|^\w+:\/\/[^/]*:[^/]*@/i.test(given), {
    error: 'holds credentials; give them to Argo CD in a repository Secret',
    params: { secret: true },
  })
  .describe('The Git repository that holds what `keelson synth` writes.');

const argocd = section({
  kind: z.literal('argocd'),
  repoURL: repository,
  targetRevision: line.default('HEAD').describe('The branch, tag or commit to apply.'),
  path,
  namespace: namespace
    .default('argocd')
    .describe('The namespace of the Argo CD Applications. It must exist.'),
  project: objectName.default('default'),
  overrides,
});

export const gitops = z.discriminatedUnion('kind', [flux, argocd]);
export type FluxSettings = z.output<typeof flux>;
export type ArgoSettings = z.output<typeof argocd>;
