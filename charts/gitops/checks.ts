import { SKIP_RECONCILE } from '../../constructs/gitops/argo-application';
import { formatPath, type Path, valueAt } from '../../core/path';
import { type Problem, show } from '../../core/problem';
import { refuseIf } from '../checks/problems';
import { variablesInText } from '../fields/flux-variables';
import type { Rendering } from '../plans/rendering';
import { variableUses } from './variable-uses';

type Check = (rendering: Rendering) => Problem[];

const unsubstituted: Check = (rendering) => {
  const { gitops } = rendering.environment;
  const flux = gitops?.kind === 'flux' ? gitops : undefined;
  if (flux?.substituteFrom.length) return [];
  const fix = flux
    ? 'give it in gitops.substitute, or name its source in gitops.substituteFrom'
    : 'write the value out, or set gitops: { kind: "flux" } with "substitute" or "substituteFrom"';
  return variableUses(rendering).flatMap(({ path, text }) => {
    const unknown = variablesInText(text).find((name) => !flux?.substitute[name]);
    if (unknown === undefined) return [];
    return [{ path, message: `${show(text)} uses \${${unknown}}, which nothing fills in; ${fix}` }];
  });
};

/** A variable in a host's place could bring a port of its own. */
const hiddenPorts: Check = (rendering) =>
  variableUses(rendering)
    .filter(({ isEndpoint }) => isEndpoint && rendering.environment.networkPolicies)
    .filter(({ text }) => !/^https?:\/\/([^/$]*|[^/]*(:\d+|\.[a-z]+))(\/|$)/.test(text))
    .map(({ path, text }) => ({
      path,
      message:
        `${show(text)} hides the port that a network policy must allow; ` +
        'write scheme and port out, as in "https://${HOST}:443"',
    }));

const UNDOES_HOLD =
  'would resume syncing during a restore, or keep it suspended afterwards; remove it';
const NOT_TO_OVERRIDE: readonly (readonly [field: Path, fault: string])[] = [
  [['spec', 'suspend'], UNDOES_HOLD],
  [['metadata', 'annotations', SKIP_RECONCILE], UNDOES_HOLD],
  [['spec', 'force'], 'lets Flux or Argo CD delete and recreate objects that hold data; remove it'],
  [['spec', 'postBuild'], 'would mangle SQL; use "substitute" or "substituteFrom"'],
];

const overrides: Check = ({ environment }) =>
  Object.entries(environment.gitops?.overrides ?? {}).flatMap(([selector, fields]) =>
    NOT_TO_OVERRIDE.flatMap(([field, message]) => {
      const path = formatPath(['gitops', 'overrides', selector, ...field]);
      return refuseIf(valueAt(fields, field) !== undefined, path, message);
    }),
  );

const CHECKS = [unsubstituted, hiddenPorts, overrides];

export const checkGitops: Check = (rendering) => CHECKS.flatMap((check) => check(rendering));
