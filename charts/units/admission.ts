import { GenerationPolicy } from '../../constructs/generation-policy';
import { UNIT_NAMES, type UnitBuilder } from './unit-builder';

export function addAdmission(builder: UnitBuilder): void {
  const { name, admissionPolicy, databases } = builder.environment;
  if (!admissionPolicy || Object.keys(databases).length === 0) return;
  builder.add(
    { name: UNIT_NAMES.admission, path: 'admissionPolicy', dependsOn: [UNIT_NAMES.operator] },
    (chart) => new GenerationPolicy(chart, 'Generations', { name: `keelson-${name}` }),
  );
}
