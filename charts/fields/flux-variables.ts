// Flux's `${VARIABLE}`, as it may stand in a setting.

const VARIABLE = /\$\{([A-Za-z_]\w*)\}/g;

export const VARIABLE_FORM = 'write a Flux variable as ${NAME}, with no default';

export function variablesInText(text: string): string[] {
  return [...text.matchAll(VARIABLE)].map(([, name = '']) => name);
}

/** A variable without a value stays as it is. */
export function fillVariables(text: string, valueOf: (name: string) => string | undefined): string {
  return text.replace(VARIABLE, (whole, name: string) => valueOf(name) ?? whole);
}
