// Writes the files that are made from the source, or with --check fails when one is out of date.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { stringify } from 'yaml';
import { definitions } from '../src/cli/definitions.ts';
import { renderCrd } from '../src/kube/crd.ts';

const files = new Map<string, string>();
for (const definition of definitions) {
  const { plural, apiVersion } = definition.resource;
  files.set(
    `charts/fairlead/definitions/${plural}.${path.dirname(apiVersion)}.yaml`,
    `# Made by \`npm run generate\`.\n${stringify(renderCrd(definition), { aliasDuplicateObjects: false, version: '1.1' })}`,
  );
}

for (const [file, text] of files) {
  if (existsSync(file) && readFileSync(file, 'utf8') === text) continue;
  if (process.argv.includes('--check')) {
    console.error(`${file} is out of date; run npm run generate`);
    process.exitCode = 1;
  } else {
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
}
