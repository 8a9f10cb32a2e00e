import type { Path } from '../../../core/path';
import { PARAMETERS_PATH, type ServerParameters } from '../../../upstream/cnpg/parameters';
import type { Fault, Subject } from '../../checks/locate';
import type { Cluster } from '../../checks/views';

export type ParameterRule = (
  parameters: ServerParameters,
  cluster: Cluster,
  subject: Subject,
) => Fault[];

/** The field of the first of these that is given, as the file spells it. */
export function fieldOf({ given }: ServerParameters, first: string, ...others: string[]): Path {
  const [key = first] = [first, ...others].flatMap((name) => given.get(name)?.key ?? []);
  return [...PARAMETERS_PATH, key];
}
