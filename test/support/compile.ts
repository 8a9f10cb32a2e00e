import * as path from 'node:path';
import ts from 'typescript';
import { ROOT } from './process';

/** Type-checks sources that import `keelson`, and returns the messages for each by its name. */
export function typeErrors(sources: Record<string, string>): Record<string, string[]> {
  const options: ts.CompilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.NodeNext,
    types: [],
    paths: {
      keelson: [path.join(ROOT, 'index.ts')],
      'keelson/pulumi': [path.join(ROOT, 'stacks/pulumi/index.ts')],
    },
  };
  const names = Object.keys(sources);
  const fileOf = (name: string) => path.join(ROOT, `example-${names.indexOf(name)}.ts`);
  const texts = new Map(names.map((name) => [fileOf(name), sources[name]]));
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => texts.get(file) ?? ts.sys.readFile(file);
  const program = ts.createProgram([...texts.keys()], options, host);
  const messages = (file: ts.SourceFile) =>
    [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(
      ({ messageText }) => ts.flattenDiagnosticMessageText(messageText, ' '),
    );
  return Object.fromEntries(
    names.map((name) => [name, messages(program.getSourceFile(fileOf(name))!)]),
  );
}
