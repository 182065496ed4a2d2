//! A recursive descent parser, with one function for each level of precedence.

use std::sync::Arc;

use super::function::FUNCTIONS;
use super::lexer::Lexer;
use super::{Axis, Comparison, Expr, Function, NameTest, NodeTest, Operator, Predicate, Step, TextPattern, XPathError};
use crate::problem::{Quoted, suggestion};
use crate::read::xml::XML_NAMESPACE;

/// Expressions are parsed, analysed and evaluated by recursion. Each bracket, step and operator is a level.
const MAX_LEVELS: usize = 300;
const MAX_BRACKETS: usize = 50;

const AXES: [(&str, Axis); 3] = [
    ("ancestor", Axis::Ancestor),
    ("following-sibling", Axis::FollowingSibling),
    ("preceding-sibling", Axis::PrecedingSibling),
];

type Parsed<T = Expr> = Result<T, XPathError>;

/// `namespaces` gives the namespace of a prefix.
pub fn parse<'a>(text: &'a str, namespaces: &'a dyn Fn(&str) -> Option<&'a str>) -> Parsed {
    let mut parser = Parser { lexer: Lexer::new(text), namespaces, brackets: 0, levels: 0 };
    let expression = parser.sequence()?;
    if !parser.lexer.rest.is_empty() {
        return Err(parser.lexer.unexpected("an operator"));
    }
    Ok(expression.without_context_steps())
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    namespaces: &'a dyn Fn(&str) -> Option<&'a str>,
    brackets: usize,
    /// The depth of the deepest subexpression parsed so far within the current expression.
    levels: usize,
}

fn single_or(mut items: Vec<Expr>, combine: impl FnOnce(Vec<Expr>) -> Expr) -> Expr {
    if items.len() == 1 { items.remove(0) } else { combine(items) }
}

impl Parser<'_> {
    fn too_deep(&self, limit: String) -> XPathError {
        XPathError::new(self.lexer.offset(), format!("the expression is nested past the limit of {limit}"))
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.levels += 1;
        if self.levels > MAX_LEVELS { Err(self.too_deep(format!("{MAX_LEVELS} steps and operators"))) } else { Ok(()) }
    }

    /// Parses separated operands. Only the deepest operand counts toward the nesting limit.
    fn list(&mut self, operand: fn(&mut Self) -> Parsed, separator: fn(&mut Lexer<'_>) -> bool) -> Parsed<Vec<Expr>> {
        let start = self.levels;
        let mut items = vec![operand(self)?];
        while separator(&mut self.lexer) {
            let deepest = std::mem::replace(&mut self.levels, start);
            items.push(operand(self)?);
            self.levels = self.levels.max(deepest);
        }
        Ok(items)
    }

    fn sequence(&mut self) -> Parsed {
        Ok(single_or(self.list(Self::expr_single, |lexer| lexer.skip(","))?, Expr::Sequence))
    }

    fn expr_single(&mut self) -> Parsed {
        self.brackets += 1;
        if self.brackets > MAX_BRACKETS {
            return Err(self.too_deep(format!("{MAX_BRACKETS} levels")));
        }
        let expression = match (self.lexer.word(), self.lexer.after_word().chars().next()) {
            ("if", Some('(')) => self.conditional()?,
            (word @ ("for" | "let" | "some" | "every"), Some('$')) => {
                return Err(XPathError::new(self.lexer.offset(), format!("{} is not supported", Quoted(word))));
            }
            _ => single_or(self.list(Self::conjunction, |lexer| lexer.skip_word("or"))?, Expr::Or),
        };
        self.brackets -= 1;
        Ok(expression)
    }

    fn conditional(&mut self) -> Parsed {
        self.lexer.skip("if");
        self.lexer.expect("(")?;
        let condition = self.sequence()?;
        self.lexer.expect(")")?;
        let mut branch = |word: &str| match self.lexer.skip_word(word) {
            true => self.expr_single(),
            false => Err(self.lexer.unexpected(&Quoted(word).to_string())),
        };
        Ok(Expr::If(Box::new([condition, branch("then")?, branch("else")?])))
    }

    fn conjunction(&mut self) -> Parsed {
        Ok(single_or(self.list(Self::comparison, |lexer| lexer.skip_word("and"))?, Expr::And))
    }

    fn comparison(&mut self) -> Parsed {
        use Comparison as C;
        let left = self.concatenation()?;
        if ["=>", "<<", ">>"].iter().any(|symbol| self.lexer.rest.starts_with(symbol)) {
            return Err(self.lexer.unexpected("an operator"));
        }
        let symbols =
            [("=", C::Equal), ("!=", C::NotEqual), ("<=", C::LessOrEqual), ("<", C::Less), (">=", C::GreaterOrEqual)];
        match symbols.into_iter().chain([(">", C::Greater)]).find(|(symbol, _)| self.lexer.skip(symbol)) {
            Some((_, comparison)) => Ok(Expr::Compare(comparison, Box::new([left, self.concatenation()?]))),
            None => Ok(left),
        }
    }

    fn concatenation(&mut self) -> Parsed {
        Ok(single_or(self.list(Self::sum, |lexer| lexer.skip("||"))?, |items| Expr::Call(Function::Concat, items)))
    }

    fn sum(&mut self) -> Parsed {
        self.chain(Self::product, |lexer| {
            if lexer.skip("+") { Some(Operator::Add) } else { lexer.skip("-").then_some(Operator::Subtract) }
        })
    }

    fn product(&mut self) -> Parsed {
        self.chain(Self::unary, |lexer| {
            if lexer.skip("*") { Some(Operator::Multiply) } else { lexer.skip_word("div").then_some(Operator::Divide) }
        })
    }

    fn chain(&mut self, operand: fn(&mut Self) -> Parsed, operator: fn(&mut Lexer<'_>) -> Option<Operator>) -> Parsed {
        let start = self.levels;
        let mut left = operand(self)?;
        while let Some(operator) = operator(&mut self.lexer) {
            let deepest = std::mem::replace(&mut self.levels, start);
            left = Expr::Arithmetic(operator, Box::new([left, operand(self)?]));
            self.levels = self.levels.max(deepest);
            self.deepen()?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        if !self.lexer.skip("-") {
            return self.union();
        }
        self.deepen()?;
        Ok(Expr::Arithmetic(Operator::Subtract, Box::new([Expr::Number(0.into()), self.unary()?])))
    }

    fn union(&mut self) -> Parsed {
        let offset = self.lexer.offset();
        let items = self.list(Self::path, |lexer| !lexer.rest.starts_with("||") && lexer.skip("|"))?;
        if items.len() > 1 && !items.iter().all(Expr::selects_nodes) {
            return Err(XPathError::new(offset, "| joins nodes; for values, write (a, b)"));
        }
        Ok(single_or(items, Expr::Union))
    }

    fn path(&mut self) -> Parsed {
        let mut stages = vec![if self.lexer.rest.starts_with('/') { Expr::Root } else { self.stage()? }];
        loop {
            let offset = self.lexer.offset();
            let is_deep = self.lexer.skip("//");
            if !is_deep && !self.lexer.skip("/") {
                return Ok(Expr::path(stages));
            }
            if !stages.iter().all(Expr::selects_nodes) {
                return Err(XPathError::new(offset, "a step follows something that is no node"));
            }
            self.deepen()?;
            match self.stage()? {
                Expr::Step(step @ Step { axis: Axis::Child, .. })
                    if is_deep && !step.predicates.iter().any(Predicate::is_positional) =>
                {
                    stages.push(Expr::Step(Step { axis: Axis::Descendant, ..step }));
                }
                stage if is_deep => {
                    // Text nodes are kept in memory only if the next stage can make something of them.
                    let test =
                        if stage.starts_downward() { NodeTest::Name(NameTest::default(), 0) } else { NodeTest::Node };
                    stages.push(Expr::Step(Step::new(Axis::DescendantOrSelf, test, Vec::new())));
                    stages.push(stage);
                }
                stage => stages.push(stage),
            }
        }
    }

    /// Parses a step or a primary expression, with its predicates.
    fn stage(&mut self) -> Parsed {
        if let Some(primary) = self.primary()? {
            let predicates = self.predicates()?;
            return Ok(if predicates.is_empty() { primary } else { Expr::Filter(Box::new(primary), predicates) });
        }
        let (axis, test) = match self.lexer.skip("..") {
            true => (Axis::Parent, NodeTest::Name(NameTest::default(), 0)),
            false => (self.axis()?, self.node_test()?),
        };
        let mut predicates = self.predicates()?;
        if let (Axis::Child, NodeTest::Name(NameTest { local: Some(_), .. }, _)) = (axis, &test)
            && let Some(&Predicate::Position(position)) = predicates.first()
        {
            predicates[0] = Predicate::Ordinal(position);
        }
        Ok(Expr::Step(Step::new(axis, test, predicates)))
    }

    fn axis(&mut self) -> Parsed<Axis> {
        if self.lexer.skip("@") {
            return Ok(Axis::Attribute);
        }
        if !self.lexer.after_word().starts_with("::") {
            return Ok(Axis::Child);
        }
        let word = self.lexer.word();
        let Some(&(_, axis)) = AXES.iter().find(|(name, _)| *name == word) else {
            let reason = format!(
                "the axis {word}:: is not supported; there are //, .., @, ancestor::, following-sibling:: and preceding-sibling::"
            );
            return Err(XPathError::new(self.lexer.offset(), reason));
        };
        self.lexer.skip(word);
        self.lexer.expect("::").map(|()| axis)
    }

    fn node_test(&mut self) -> Parsed<NodeTest> {
        let offset = self.lexer.offset();
        let (prefix, local) = self.lexer.qualified_name().ok_or_else(|| self.lexer.unexpected("a name"))?;
        if self.lexer.skip("(") {
            let name = prefix.map_or(local.to_owned(), |prefix| format!("{prefix}:{local}"));
            return match name.as_str() {
                "text" => self.lexer.expect(")").map(|()| NodeTest::Text),
                _ => Err(XPathError::new(offset, format!("{name}() is not supported"))),
            };
        }
        let namespace = match prefix {
            None => None,
            Some("xml") => Some(XML_NAMESPACE),
            Some("*") => return Err(XPathError::new(offset, "*: is not supported; a name needs no prefix")),
            Some(prefix) => Some((self.namespaces)(prefix).ok_or_else(|| {
                XPathError::new(offset, format!("the prefix {prefix} is not in the feed's [namespaces]"))
            })?),
        };
        let test = NameTest { namespace: namespace.map(Arc::from), local: (local != "*").then(|| local.into()) };
        Ok(NodeTest::Name(test, offset))
    }

    fn predicates(&mut self) -> Parsed<Vec<Predicate>> {
        let mut predicates = Vec::new();
        while self.lexer.skip("[") {
            self.deepen()?;
            let offset = self.lexer.offset();
            predicates.push(match self.sequence()? {
                Expr::Number(number) => {
                    let position = number.to_integer().filter(|&position| position > 0);
                    let position = position.ok_or_else(|| XPathError::new(offset, "positions count from 1"))?;
                    Predicate::Position(position.unsigned_abs())
                }
                test => Predicate::test(test.into_value_test()),
            });
            self.lexer.expect("]")?;
        }
        Ok(predicates)
    }

    /// Returns `None` if a step comes next.
    fn primary(&mut self) -> Parsed<Option<Expr>> {
        if let Some(text) = self.lexer.string()? {
            return Ok(Some(Expr::Text(text.into())));
        }
        if let Some(number) = self.lexer.number()? {
            return Ok(Some(Expr::Number(number)));
        }
        if !self.lexer.rest.starts_with("..") && self.lexer.skip(".") {
            return Ok(Some(Expr::Context));
        }
        match self.lexer.function_name() {
            None | Some("text") => Ok(None),
            Some("") => Ok(Some(single_or(self.arguments()?, Expr::Sequence))),
            Some("current") => {
                self.lexer.skip("current");
                self.lexer.expect("(")?;
                self.lexer.expect(")").map(|()| Some(Expr::Current))
            }
            Some(name) => self.call(name).map(Some),
        }
    }

    fn arguments(&mut self) -> Parsed<Vec<Expr>> {
        if self.lexer.rest.starts_with("(:") {
            return Err(self.lexer.unexpected("a name"));
        }
        self.lexer.expect("(")?;
        if self.lexer.skip(")") {
            return Ok(Vec::new());
        }
        let items = self.list(Self::expr_single, |lexer| lexer.skip(","))?;
        self.lexer.expect(")").map(|()| items)
    }

    fn call(&mut self, name: &str) -> Parsed {
        let offset = self.lexer.offset();
        let error = |reason: String| XPathError::new(offset, reason);
        if name == "if" {
            return Err(error("an if within an operation needs brackets around it".to_owned()));
        }
        let Some((_, function, arity)) = FUNCTIONS.iter().find(|(known, ..)| *known == name) else {
            let nearest = suggestion(name, FUNCTIONS.iter().map(|(known, ..)| *known));
            return Err(error(format!("the function {name}() is not supported{nearest}")));
        };
        self.lexer.skip(name);
        let mut arguments = self.arguments()?;
        if !arity.contains(&arguments.len()) {
            let wanted = match (*arity.start(), *arity.end()) {
                (1, 1) => "1 argument".to_owned(),
                (min, usize::MAX) => format!("{min} or more arguments"),
                (min, max) if min == max => format!("{min} arguments"),
                (min, max) => format!("{min} or {max} arguments"),
            };
            return Err(error(format!("{name}() takes {wanted}, not {}", arguments.len())));
        }
        if arguments.is_empty() && *arity.end() > 0 {
            arguments.push(Expr::Context);
        }
        compile_pattern(*function, &mut arguments).map_err(error)?;
        Ok(Expr::Call(*function, arguments))
    }
}

/// Compiles the regular expression of a call, if both the pattern and the flags are literals.
fn compile_pattern(function: Function, arguments: &mut [Expr]) -> Result<(), String> {
    let flags = match function.flags_index().map(|index| arguments.get(index)) {
        Some(None) => "",
        Some(Some(Expr::Text(flags))) => flags,
        _ => return Ok(()),
    };
    let Expr::Text(source) = &arguments[1] else { return Ok(()) };
    let pattern = TextPattern::new(source, flags)?;
    if let (Function::Replace, Some(Expr::Text(replacement))) = (function, arguments.get(2)) {
        pattern.replacement(replacement)?;
    }
    arguments[1] = Expr::Pattern(Arc::new(pattern));
    Ok(())
}
