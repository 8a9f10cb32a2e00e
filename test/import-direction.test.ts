import { run, succeeding } from './support/process';

const from = (module: string) => `export * from '${module}';`;
const ONE_WAY = 'imports point one way';
const PURE = 'never touches the network';

const CASES: [file: string, code: string, complaint?: string][] = [
  ['charts/a.ts', from('../constructs/names')],
  ['charts/a.ts', from('constructs')],
  ['operations/files/a.ts', from('../../charts/render')],
  ['stacks/pulumi/a.ts', from('@pulumi/pulumi')],
  ['constructs/a.ts', from('node:crypto')],
  ['constructs/a.ts', from('../charts/render'), ONE_WAY],
  ['charts/units/a.ts', from('../../operations/wait'), ONE_WAY],
  ['operations/a.ts', from('../review/diff'), ONE_WAY],
  ['operations/a.ts', "void import('../cli/main.js');", ONE_WAY],
  ['cli/a.ts', from('../stacks/k3d'), ONE_WAY],
  ['operations/a.ts', from('@pulumi/pulumi'), 'only stacks/ imports Pulumi'],
  ['charts/a.ts', from('node:fs'), PURE],
  ['constructs/a.ts', 'Date.now();', PURE],
  ['charts/a.ts', 'process.env.HOME;', "'process'"],
];

// In a process of its own, since ESLint loads its configuration with `import()`. Type information
// is off: these rules need none, and the files do not exist.
const LINT = `
  const { ESLint } = require('eslint');
  const eslint = new ESLint({
    overrideConfig: { languageOptions: { parserOptions: { projectService: false } } },
    ruleFilter: ({ ruleId }) => ruleId.startsWith('no-restricted-'),
  });
  const lint = async ([filePath, code]) => (await eslint.lintText(code, { filePath }))[0].messages;
  Promise.all(JSON.parse(process.argv[1]).map(lint)).then((all) => console.log(JSON.stringify(all)));`;

let findings: { severity: number; message: string }[][];
beforeAll(async () => {
  const { stdout } = await succeeding(run(process.execPath, ['-e', LINT, JSON.stringify(CASES)]));
  findings = JSON.parse(stdout);
});

test.each(CASES.map(([file, code, complaint], at) => ({ file, code, complaint, at })))(
  'in $file, lint answers $code with $complaint',
  ({ complaint, at }) => {
    const error = { severity: 2, message: expect.stringContaining(complaint ?? '') };
    expect(findings[at]).toMatchObject(complaint ? [error] : []);
  },
);
