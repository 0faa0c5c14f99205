//! Which locals a block names.

use super::{Block, Body, Operand, Place, Projection, Rvalue, Statement, Terminator};

impl Block {
    /// Whether it reads, writes or borrows any part of a local. What isn't understood may.
    pub fn names(&self, local: usize) -> bool {
        let is_in = |place: &Place| {
            place.local == local || place.projections.contains(&Projection::Index(local))
        };
        let mut operands = Vec::from_iter(self.operands());
        let mut places = Vec::from_iter(self.changed_places());
        places.extend(self.rvalues().filter_map(|it| match it {
            Rvalue::Borrow { place, .. }
            | Rvalue::Peek(place)
            | Rvalue::Discriminant(place)
            | Rvalue::Length(place) => Some(place),
            _ => None,
        }));
        match &self.terminator {
            Terminator::Assert { condition, shown, .. } => {
                operands.extend(shown.iter().chain([condition]))
            }
            Terminator::Drop(place, _) => places.push(place),
            Terminator::Return if local == 0 => return true,
            _ => {}
        }
        self.unknown_text_names(local)
            || places.into_iter().any(is_in)
            || operands.into_iter().any(|it| matches!(it, Operand::Place(place) if is_in(place)))
    }

    /// Whether it may change the local itself, as opposed to what that points at.
    pub fn changes(&self, local: usize) -> bool {
        self.unknown_text_names(local) || self.changed_places().any(|it| it.is_in(local))
    }

    /// Whether it takes a `&mut` to any part of the local itself.
    pub fn lends(&self, local: usize) -> bool {
        self.unknown_text_names(local) || self.lent_places().any(|it| it.is_in(local))
    }

    fn lent_places(&self) -> impl Iterator<Item = &Place> {
        self.rvalues().filter_map(|it| {
            if let Rvalue::Borrow { place, is_unique: true } = it { Some(place) } else { None }
        })
    }

    fn changed_places(&self) -> impl Iterator<Item = &Place> {
        let assigned = self.statements.iter().filter_map(|(it, _)| {
            if let Statement::Assign(place, _) = it { Some(place) } else { None }
        });
        assigned.chain(self.result()).chain(self.lent_places())
    }

    fn unknown_text_names(&self, local: usize) -> bool {
        let name = format!("_{local}");
        self.unknown_text().any(|text| {
            text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
        })
    }
}

impl Body {
    pub(crate) fn changes_through_a_raw_pointer(&self) -> bool {
        let mut places = self.blocks.iter().flat_map(Block::changed_places);
        places.any(|it| {
            !it.is_in(it.local) && self.locals.get(it.local).is_some_and(|ty| ty.path() == "*")
        })
    }
}

impl Place {
    fn is_in(&self, local: usize) -> bool {
        self.local == local && !self.projections.contains(&Projection::Deref)
    }
}
