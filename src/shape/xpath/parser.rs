//! The grammar of an expression, with one function for each level of precedence.

use std::sync::Arc;

use super::function::FUNCTIONS;
use super::scanner::Scanner;
use super::{Axis, Comparison, Expr, Function, Mistake, NameTest, NodeTest, Operator, Predicate, Step, TextPattern};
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

type Parsed<T = Expr> = Result<T, Mistake>;

/// `namespaces` gives the namespace of a prefix.
pub fn parse<'a>(text: &'a str, namespaces: &'a dyn Fn(&str) -> Option<&'a str>) -> Parsed {
    let mut parser = Parser { scanner: Scanner::new(text), namespaces, brackets: 0, levels: 0 };
    let expression = parser.sequence()?;
    if !parser.scanner.rest.is_empty() {
        return Err(parser.scanner.unexpected("an operator"));
    }
    Ok(expression.without_context_steps())
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    namespaces: &'a dyn Fn(&str) -> Option<&'a str>,
    brackets: usize,
    /// Of the deepest expression that has been read within the current one.
    levels: usize,
}

fn one_or(mut all: Vec<Expr>, several: impl FnOnce(Vec<Expr>) -> Expr) -> Expr {
    if all.len() == 1 { all.remove(0) } else { several(all) }
}

impl Parser<'_> {
    fn too_deep(&self, limit: String) -> Mistake {
        Mistake::new(self.scanner.offset(), format!("the expression is nested past the limit of {limit}"))
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.levels += 1;
        if self.levels > MAX_LEVELS { Err(self.too_deep(format!("{MAX_LEVELS} steps and operators"))) } else { Ok(()) }
    }

    /// Operands that stand side by side, so that the deepest of them counts.
    fn list(&mut self, operand: fn(&mut Self) -> Parsed, separator: fn(&mut Scanner<'_>) -> bool) -> Parsed<Vec<Expr>> {
        let (start, mut all) = (self.levels, vec![operand(self)?]);
        while separator(&mut self.scanner) {
            let deepest = std::mem::replace(&mut self.levels, start);
            all.push(operand(self)?);
            self.levels = self.levels.max(deepest);
        }
        Ok(all)
    }

    fn sequence(&mut self) -> Parsed {
        Ok(one_or(self.list(Self::single, |scanner| scanner.skip(","))?, Expr::Sequence))
    }

    fn single(&mut self) -> Parsed {
        self.brackets += 1;
        if self.brackets > MAX_BRACKETS {
            return Err(self.too_deep(format!("{MAX_BRACKETS} levels")));
        }
        let expression = match (self.scanner.word(), self.scanner.after_word().chars().next()) {
            ("if", Some('(')) => self.conditional()?,
            (word @ ("for" | "let" | "some" | "every"), Some('$')) => {
                return Err(Mistake::new(self.scanner.offset(), format!("{} is not supported", Quoted(word))));
            }
            _ => one_or(self.list(Self::conjunction, |scanner| scanner.skip_word("or"))?, Expr::Or),
        };
        self.brackets -= 1;
        Ok(expression)
    }

    fn conditional(&mut self) -> Parsed {
        self.scanner.skip("if");
        self.scanner.expect("(")?;
        let condition = self.sequence()?;
        self.scanner.expect(")")?;
        let mut branch = |word: &str| match self.scanner.skip_word(word) {
            true => self.single(),
            false => Err(self.scanner.unexpected(&Quoted(word).to_string())),
        };
        Ok(Expr::If(Box::new([condition, branch("then")?, branch("else")?])))
    }

    fn conjunction(&mut self) -> Parsed {
        Ok(one_or(self.list(Self::comparison, |scanner| scanner.skip_word("and"))?, Expr::And))
    }

    fn comparison(&mut self) -> Parsed {
        use Comparison as C;
        let left = self.concatenation()?;
        if ["=>", "<<", ">>"].iter().any(|symbol| self.scanner.rest.starts_with(symbol)) {
            return Err(self.scanner.unexpected("an operator"));
        }
        let symbols =
            [("=", C::Equal), ("!=", C::NotEqual), ("<=", C::LessOrEqual), ("<", C::Less), (">=", C::GreaterOrEqual)];
        match symbols.into_iter().chain([(">", C::Greater)]).find(|(symbol, _)| self.scanner.skip(symbol)) {
            Some((_, comparison)) => Ok(Expr::Compare(comparison, Box::new([left, self.concatenation()?]))),
            None => Ok(left),
        }
    }

    fn concatenation(&mut self) -> Parsed {
        Ok(one_or(self.list(Self::sum, |scanner| scanner.skip("||"))?, |all| Expr::Call(Function::Concat, all)))
    }

    fn sum(&mut self) -> Parsed {
        self.chain(Self::product, |scanner| {
            if scanner.skip("+") { Some(Operator::Add) } else { scanner.skip("-").then_some(Operator::Subtract) }
        })
    }

    fn product(&mut self) -> Parsed {
        self.chain(Self::unary, |scanner| {
            if scanner.skip("*") {
                Some(Operator::Multiply)
            } else {
                scanner.skip_word("div").then_some(Operator::Divide)
            }
        })
    }

    fn chain(
        &mut self,
        operand: fn(&mut Self) -> Parsed,
        operator: fn(&mut Scanner<'_>) -> Option<Operator>,
    ) -> Parsed {
        let (start, mut left) = (self.levels, operand(self)?);
        while let Some(operator) = operator(&mut self.scanner) {
            let deepest = std::mem::replace(&mut self.levels, start);
            left = Expr::Arithmetic(operator, Box::new([left, operand(self)?]));
            self.levels = self.levels.max(deepest);
            self.deepen()?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        if !self.scanner.skip("-") {
            return self.union();
        }
        self.deepen()?;
        Ok(Expr::Arithmetic(Operator::Subtract, Box::new([Expr::Number(0.into()), self.unary()?])))
    }

    fn union(&mut self) -> Parsed {
        let offset = self.scanner.offset();
        let all = self.list(Self::path, |scanner| !scanner.rest.starts_with("||") && scanner.skip("|"))?;
        if all.len() > 1 && !all.iter().all(Expr::selects_nodes) {
            return Err(Mistake::new(offset, "| joins nodes; for values, write (a, b)"));
        }
        Ok(one_or(all, Expr::Union))
    }

    fn path(&mut self) -> Parsed {
        let mut stages = vec![if self.scanner.rest.starts_with('/') { Expr::Root } else { self.stage()? }];
        loop {
            let (offset, is_deep) = (self.scanner.offset(), self.scanner.skip("//"));
            if !is_deep && !self.scanner.skip("/") {
                return Ok(Expr::path(stages));
            }
            if !stages.iter().all(Expr::selects_nodes) {
                return Err(Mistake::new(offset, "a step follows something that is no node"));
            }
            self.deepen()?;
            match self.stage()? {
                Expr::Step(step @ Step { axis: Axis::Child, .. })
                    if is_deep && !step.predicates.iter().any(Predicate::is_positional) =>
                {
                    stages.push(Expr::Step(Step { axis: Axis::Descendant, ..step }));
                }
                stage if is_deep => stages.extend([Expr::step(Axis::DescendantOrSelf, NameTest::default()), stage]),
                stage => stages.push(stage),
            }
        }
    }

    /// A step or a primary expression, with its predicates.
    fn stage(&mut self) -> Parsed {
        if let Some(primary) = self.primary()? {
            let predicates = self.predicates()?;
            return Ok(if predicates.is_empty() { primary } else { Expr::Filter(Box::new(primary), predicates) });
        }
        let (axis, test) = match self.scanner.skip("..") {
            true => (Axis::Parent, NodeTest::Name(NameTest::default(), 0)),
            false => (self.axis()?, self.node_test()?),
        };
        let mut predicates = self.predicates()?;
        if let (Axis::Child, NodeTest::Name(NameTest { local: Some(_), .. }, _)) = (axis, &test)
            && let Some(&Predicate::Position(position)) = predicates.first()
        {
            predicates[0] = Predicate::Ordinal(position);
        }
        Ok(Expr::Step(Step { axis, test, predicates }))
    }

    fn axis(&mut self) -> Parsed<Axis> {
        if self.scanner.skip("@") {
            return Ok(Axis::Attribute);
        }
        if !self.scanner.after_word().starts_with("::") {
            return Ok(Axis::Child);
        }
        let word = self.scanner.word();
        let Some(&(_, axis)) = AXES.iter().find(|(name, _)| *name == word) else {
            let reason = format!(
                "the axis {word}:: is not supported; there are //, .., @, ancestor::, following-sibling:: and preceding-sibling::"
            );
            return Err(Mistake::new(self.scanner.offset(), reason));
        };
        self.scanner.skip(word);
        self.scanner.expect("::").map(|()| axis)
    }

    fn node_test(&mut self) -> Parsed<NodeTest> {
        let offset = self.scanner.offset();
        let (prefix, local) = self.scanner.qualified_name().ok_or_else(|| self.scanner.unexpected("a name"))?;
        if self.scanner.skip("(") {
            let name = prefix.map_or(local.to_owned(), |prefix| format!("{prefix}:{local}"));
            return match name.as_str() {
                "text" => self.scanner.expect(")").map(|()| NodeTest::Text),
                _ => Err(Mistake::new(offset, format!("{name}() is not supported"))),
            };
        }
        let namespace = match prefix {
            None => None,
            Some("xml") => Some(XML_NAMESPACE),
            Some("*") => return Err(Mistake::new(offset, "*: is not supported; a name needs no prefix")),
            Some(prefix) => Some((self.namespaces)(prefix).ok_or_else(|| {
                Mistake::new(offset, format!("the prefix {prefix} is not in the feed's [namespaces]"))
            })?),
        };
        let test = NameTest { namespace: namespace.map(Arc::from), local: (local != "*").then(|| local.into()) };
        Ok(NodeTest::Name(test, offset))
    }

    fn predicates(&mut self) -> Parsed<Vec<Predicate>> {
        let mut predicates = Vec::new();
        while self.scanner.skip("[") {
            self.deepen()?;
            let offset = self.scanner.offset();
            predicates.push(match self.sequence()? {
                Expr::Number(number) => {
                    let position = number.to_integer().filter(|&position| position > 0);
                    let position = position.ok_or_else(|| Mistake::new(offset, "positions count from 1"))?;
                    Predicate::Position(position.unsigned_abs())
                }
                test => Predicate::test(test.into_value_test()),
            });
            self.scanner.expect("]")?;
        }
        Ok(predicates)
    }

    /// `None` if a step comes next.
    fn primary(&mut self) -> Parsed<Option<Expr>> {
        if let Some(text) = self.scanner.string()? {
            return Ok(Some(Expr::Text(text.into())));
        }
        if let Some(number) = self.scanner.number()? {
            return Ok(Some(Expr::Number(number)));
        }
        if !self.scanner.rest.starts_with("..") && self.scanner.skip(".") {
            return Ok(Some(Expr::Context));
        }
        if !self.scanner.after_word().starts_with('(') || self.scanner.word() == "text" {
            return Ok(None);
        }
        if self.scanner.word().is_empty() {
            return Ok(Some(one_or(self.arguments()?, Expr::Sequence)));
        }
        self.call().map(Some)
    }

    fn arguments(&mut self) -> Parsed<Vec<Expr>> {
        if self.scanner.rest.starts_with("(:") {
            return Err(self.scanner.unexpected("a name"));
        }
        self.scanner.expect("(")?;
        if self.scanner.skip(")") {
            return Ok(Vec::new());
        }
        let all = self.list(Self::single, |scanner| scanner.skip(","))?;
        self.scanner.expect(")").map(|()| all)
    }

    fn call(&mut self) -> Parsed {
        let (offset, name) = (self.scanner.offset(), self.scanner.word());
        let wrong = |reason: String| Mistake::new(offset, reason);
        if name == "if" {
            return Err(wrong("an if within an operation needs brackets around it".to_owned()));
        }
        let Some((_, function, counts)) = FUNCTIONS.iter().find(|(own, ..)| *own == name) else {
            let nearest = suggestion(name, FUNCTIONS.iter().map(|(own, ..)| *own));
            return Err(wrong(format!("the function {name}() is not supported{nearest}")));
        };
        self.scanner.skip(name);
        let mut arguments = self.arguments()?;
        if !counts.contains(&arguments.len()) {
            let wanted = match (*counts.start(), *counts.end()) {
                (1, 1) => "1 argument".to_owned(),
                (least, usize::MAX) => format!("{least} or more arguments"),
                (least, most) if least == most => format!("{least} arguments"),
                (least, most) => format!("{least} or {most} arguments"),
            };
            return Err(wrong(format!("{name}() takes {wanted}, not {}", arguments.len())));
        }
        if arguments.is_empty() && *counts.end() > 0 {
            arguments.push(Expr::Context);
        }
        compile_pattern(*function, &mut arguments).map_err(wrong)?;
        Ok(Expr::Call(*function, arguments))
    }
}

/// Compiles the regular expression of a call, if it and its flags are written out.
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
