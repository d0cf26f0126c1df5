import { functions } from "./functions.ts";
import { limits } from "./limits.ts";
import { FormulaSourceError } from "./source-error.ts";
import { decodeNumber, decodeText, type Token, tokenizeFormula } from "./tokens.ts";
import type { Value } from "./values.ts";

export type Node = { offset: number; isOptional?: boolean } & (
  | { kind: "literal"; value: Value; isInteger?: boolean }
  /** A trigger, a `let` variable, or `#`, `#index` and `#acc` in a predicate. */
  | { kind: "name"; name: string }
  /** `$env["name"]`, for a trigger whose name is not an identifier. */
  | { kind: "trigger"; name: string }
  | { kind: "operation"; operator: string; operands: Node[] }
  /** The receiver of a method is its first operand. */
  | { kind: "call" | "method"; name: string; operands: Node[] }
  | { kind: "conditional"; condition: Node; consequent: Node; alternate: Node }
  | { kind: "let"; name: string; value: Node; body: Node }
);

function buildPrecedenceTable(levels: Record<number, string>): ReadonlyMap<string, number> {
  return new Map(Object.entries(levels).flatMap(([level, list]) => list.split(" ").map((text) => [text, +level])));
}

const comparisonPrecedence = 20;
const powerPrecedence = 100;
/** Higher binds tighter. An infix `not` starts `not in` or a negated text operator. */
const infixPrecedences = buildPrecedenceTable({
  0: "|",
  10: "or ||",
  15: "and &&",
  [comparisonPrecedence]: "== != < > <= >= in not contains startsWith endsWith matches",
  25: "..",
  30: "+ -",
  60: "* / %",
  [powerPrecedence]: "** ^",
  500: "??",
});
const prefixPrecedences = buildPrecedenceTable({ 50: "not !", 90: "- +" });
const relationalOperators: readonly string[] = ["<", ">", "<=", ">="];
const negatableOperators: readonly string[] = ["in", "contains", "startsWith", "endsWith", "matches"];
const operatorAliases: Readonly<Record<string, string>> = { or: "||", and: "&&", not: "!", "^": "**" };
const constants = new Map(Object.entries({ true: true, false: false, nil: null }));

function buildOperation({ text, offset }: Pick<Token, "text" | "offset">, ...operands: Node[]): Node {
  return { kind: "operation", operator: operatorAliases[text] ?? text, operands, offset };
}

function buildIndex(target: Node, key: Node, offset: number): Node {
  const isTrigger = target.kind === "name" && target.name === "$env" && key.kind === "literal";
  if (isTrigger) return { kind: "trigger", name: String(key.value), offset: target.offset };
  return buildOperation({ text: "[index]", offset }, target, key);
}

export class Parser {
  readonly #tokens: Token[];
  readonly #end: Token;
  #position = 0;
  #nesting = 0;

  constructor(source: string) {
    this.#tokens = tokenizeFormula(source);
    this.#end = { kind: "end", text: "", offset: source.trimEnd().length };
  }

  parseProgram(): Node {
    if (this.#tokens.length === 0) this.#fail("the formula is empty", 0);
    const node = this.#parseSequence();
    if (this.#next.kind !== "end") this.#failExpecting("an operator");
    return node;
  }

  get #next(): Token {
    return this.#tokens[this.#position] ?? this.#end;
  }

  #consume(): Token {
    return this.#tokens[this.#position++] ?? this.#end;
  }

  #accept(text: string): boolean {
    if (this.#next.text !== text) return false;
    this.#position++;
    return true;
  }

  #expect(text: string): void {
    if (!this.#accept(text)) this.#failExpecting(`"${text}"`);
  }

  #parseName(expected: string): Token {
    if (this.#next.kind !== "name") this.#failExpecting(expected);
    return this.#consume();
  }

  #fail(message: string, offset = this.#next.offset): never {
    throw new FormulaSourceError(message, offset);
  }

  #failExpecting(expected: string): never {
    const { kind, text } = this.#next;
    const actual = kind === "end" ? "the formula ends" : `found ${kind === "text" ? "quoted text" : `"${text}"`}`;
    this.#fail(`expected ${expected}, but ${actual}${text === "=" ? '; to compare, write "=="' : ""}`);
  }

  #parseExpression(precedence = 0): Node {
    if (++this.#nesting > limits.nesting) this.#fail(`the formula nests more than ${limits.nesting} levels deep`);
    const node = precedence === 0 ? this.#parseStatement() : this.#parseOperators(precedence);
    this.#nesting--;
    return node;
  }

  /** `a; b` evaluates both, and gives `b`. */
  #parseSequence(): Node {
    const { offset } = this.#next;
    const items = [this.#parseExpression()];
    while (this.#accept(";") && !["", ")", "}"].includes(this.#next.text)) items.push(this.#parseExpression());
    if (items.length === 1) return items[0] as Node;
    return { kind: "call", name: "last", operands: [buildOperation({ text: "[list]", offset }, ...items)], offset };
  }

  #parseStatement(): Node {
    const { offset } = this.#next;
    if (this.#accept("let")) {
      const { text: name } = this.#parseName("a variable name");
      this.#expect("=");
      const value = this.#parseExpression();
      this.#expect(";");
      return { kind: "let", name, value, body: this.#parseSequence(), offset };
    }
    if (this.#accept("if")) {
      const condition = this.#parseExpression();
      const consequent = this.#parseBlock();
      this.#expect("else");
      const alternate = this.#next.text === "if" ? this.#parseExpression() : this.#parseBlock();
      return { kind: "conditional", condition, consequent, alternate, offset };
    }
    const condition = this.#parseOperators(0);
    if (!this.#accept("?")) return condition;
    const consequent = this.#next.text === ":" ? condition : this.#parseExpression();
    this.#expect(":");
    return { kind: "conditional", condition, consequent, alternate: this.#parseExpression(), offset };
  }

  #parseBlock(): Node {
    this.#expect("{");
    return this.#parseUntil("}");
  }

  #parseUntil(bracket: string): Node {
    const node = this.#parseSequence();
    this.#expect(bracket);
    return node;
  }

  #parseOperators(minPrecedence: number): Node {
    let left = this.#parseOperand();
    for (let previous = ""; ;) {
      const precedence = infixPrecedences.get(this.#next.text);
      if (precedence === undefined || precedence < minPrecedence) return left;
      const token = this.#consume();
      if (previous === "??" && token.text !== "??" && token.text !== "|") {
        this.#fail(`"${token.text}" cannot follow "??" without parentheses; write (a ?? b)`, token.offset);
      }
      left = this.#parseInfix(left, token, precedence);
      previous = token.text;
    }
  }

  #parseInfix(left: Node, token: Token, precedence: number): Node {
    if (token.text === "|") return this.#parseCall(this.#parseName('a function after "|"'), [left]);
    if (token.text === "not") {
      if (!negatableOperators.includes(this.#next.text)) this.#failExpecting('"in"');
      return buildOperation(token, this.#parseInfix(left, this.#consume(), precedence));
    }
    let right = this.#parseExpression(precedence === powerPrecedence ? precedence : precedence + 1);
    let node = buildOperation(token, left, right);
    // `a < b < c` means `a < b && b < c`.
    while (relationalOperators.includes(token.text) && relationalOperators.includes(this.#next.text)) {
      const [middle, next] = [right, this.#consume()];
      right = this.#parseExpression(comparisonPrecedence + 1);
      node = buildOperation({ ...next, text: "&&" }, node, buildOperation(next, middle, right));
    }
    return node;
  }

  #parseOperand(): Node {
    const precedence = prefixPrecedences.get(this.#next.text);
    if (precedence !== undefined) return buildOperation(this.#consume(), this.#parseExpression(precedence));
    let node = this.#parseAtom();
    // After `?.` gives nil, so does the rest of the chain.
    let isOptional = false;
    while (["[", ".", "?."].includes(this.#next.text)) {
      const { text, offset } = this.#consume();
      isOptional ||= text === "?.";
      const isSubscript = text === "[" || (text === "?." && this.#accept("["));
      node = { ...(isSubscript ? this.#parseSubscript(node, offset) : this.#parseMember(node)), isOptional };
    }
    return node;
  }

  #parseSubscript(list: Node, offset: number): Node {
    const from: Node = this.#next.text === ":" ? { kind: "literal", value: 0, offset } : this.#parseExpression();
    if (!this.#accept(":")) {
      this.#expect("]");
      return buildIndex(list, from, offset);
    }
    const to: Node = this.#accept("]") ? { kind: "literal", value: limits.steps, offset } : this.#parseUntil("]");
    return buildOperation({ text: "[from:to]", offset }, list, from, to);
  }

  #parseMember(target: Node): Node {
    if (!/^[\p{L}_$][^"']*$/u.test(this.#next.text)) this.#failExpecting("a name");
    const { text: name, offset } = this.#consume();
    if (!this.#accept("(")) return buildIndex(target, { kind: "literal", value: name, offset }, offset);
    return {
      kind: "method",
      name,
      operands: [target, ...this.#parseItems(")", () => this.#parseExpression())],
      offset,
    };
  }

  #parseAtom(): Node {
    const token = this.#next;
    const { kind, text, offset } = token;
    if (this.#accept("(")) return this.#parseUntil(")");
    if (this.#accept("["))
      return buildOperation({ text: "[list]", offset }, ...this.#parseItems("]", () => this.#parseExpression()));
    if (this.#accept("{"))
      return buildOperation({ text: "{map}", offset }, ...this.#parseItems("}", () => this.#parsePair()).flat());
    if (this.#accept("::")) return this.#parseCall(this.#parseName("a function"), []);
    // In a predicate, `.size` means `#.size`.
    if (text === ".") return { kind: "name", name: "#", offset };
    if (kind === "end" || (kind === "symbol" && !text.startsWith("#"))) this.#failExpecting("a value");
    this.#consume();
    if (kind === "number")
      return { kind: "literal", value: decodeNumber(token), isInteger: /^0x|^[^.e]*$/i.test(text), offset };
    if (kind === "text") {
      const value = decodeText(token);
      return { kind: "literal", value: /^b/i.test(text) ? [...Buffer.from(value)] : value, offset };
    }
    const constant = constants.get(text);
    if (constant !== undefined) return { kind: "literal", value: constant, offset };
    if (kind === "name" && this.#next.text === "(") return this.#parseCall(token, []);
    return { kind: "name", name: text, offset };
  }

  #parsePair(): Node[] {
    const { kind, text, offset } = this.#next;
    const isBareKey = kind === "name" || kind === "number";
    if (!isBareKey && kind !== "text" && text !== "(") this.#failExpecting("a key");
    const key: Node = isBareKey ? { kind: "literal", value: this.#consume().text, offset } : this.#parseAtom();
    this.#expect(":");
    return [key, this.#parseExpression()];
  }

  #parseCall({ text: name, offset }: Token, piped: Node[]): Node {
    this.#expect("(");
    const operands = this.#parseItems(")", (index) => {
      const isPredicate = functions[name]?.parameterTypes?.[piped.length + index] === "predicate";
      return isPredicate && this.#next.text === "{" ? this.#parseBlock() : this.#parseExpression();
    });
    return { kind: "call", name, operands: [...piped, ...operands], offset };
  }

  #parseItems<Item>(closing: string, parseItem: (index: number) => Item): Item[] {
    const items: Item[] = [];
    while (!this.#accept(closing)) {
      items.push(parseItem(items.length));
      if (this.#next.text !== closing && !this.#accept(",")) this.#failExpecting(`"," or "${closing}"`);
    }
    return items;
  }
}
