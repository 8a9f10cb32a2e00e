import type * as Plus from 'cdk8s-plus-28';

/** Loaded on first use, which saves an environment without applications 3 MB of code. */
export function kplus(): typeof Plus {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return require('cdk8s-plus-28') as typeof Plus;
}
