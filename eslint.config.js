import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

export default defineConfig(
  { ignores: ['dist', '.lab'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: 'error' } },
  {
    files: ['{src,lab,bench,scripts}/**/*.ts'],
    ignores: ['**/*.test.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      // It takes `signal.aborted` for constant across an await.
      '@typescript-eslint/no-unnecessary-condition': 'off',
    },
  },
  // Tests carry no type annotations, so they get the rules that need no types.
  { files: ['**/*.test.ts', 'test/**/*.ts', '*.ts'], extends: [tseslint.configs.recommended] },
);
