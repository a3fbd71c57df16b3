//! Makes a module, a library call, a command, a schema and a card of each line in the list.

macro_rules! analyses {
    ($($(#[doc = $about:literal])* $name:ident => $json:ty $(, $card:ident)?;)*) => {
        $(pub mod $name;)*

        impl Capture {$(
            $(#[doc = $about])*
            ///
            #[doc = concat!("This is what `sqtt ", stringify!($name), " --json` prints. For other [options](", stringify!($name), "::Options), call [`Self::analyse`].")]
            pub fn $name(&self, selection: &Selection) -> Result<$json> {
                self.analyse(&$name::Options::default(), selection).map(<$json>::from)
            }
        )*}

        /// A command for each analysis, with the arguments that they all share.
        #[cfg(feature = "cli")]
        #[derive(Debug, clap::Subcommand)]
        #[allow(non_camel_case_types)] // The variants are named as the modules are.
        pub(crate) enum Command<Shared: clap::Args> {$(
            $(#[doc = $about])*
            $name {
                #[command(flatten)]
                options: $name::Options,
                #[command(flatten)]
                shared: Shared,
            },
        )*}

        #[cfg(feature = "cli")]
        impl<Shared: registry::RunsAnalyses> Command<Shared> {
            pub(crate) fn run(self) -> Shared::Output {
                match self {
                    $(Self::$name { options, shared } => shared.run::<_, $json>(options),)*
                }
            }
        }

        /// The schema of each command's JSON, by the command's name.
        #[cfg(feature = "schemas")]
        #[doc(hidden)]
        pub fn schemas() -> Vec<(&'static str, schemars::Schema)> {
            use registry::schema;
            vec![$((stringify!($name), schema::<$json>()),)* ("diff", schema::<diff::Diff>()), ("list", schema::<list::List>())]
        }

        /// Runs `others` and the analyses that the HTML page shows as cards, all in one pass.
        pub(crate) fn with_cards<A: Analysis>(trace: &Trace<'_>, others: A) -> Result<(Answer<A::Answer>, Vec<Document>)> {
            $($(let mut $card = $name::Options::default();
            $card.fit_to(&View::default());
            let others = (others, $card);)?)*
            let Answer { coverage, found } = trace.analyse(&others)?;
            let found = (found, Vec::new());
            registry::take_cards!(found, coverage, $($($card $name)?)*);
            Ok((Answer { coverage, found: found.0 }, found.1))
        }
    };
}

/// Takes the nested pairs apart, from the last card to the first.
macro_rules! take_cards {
    ($found:ident, $coverage:ident,) => {};
    ($found:ident, $coverage:ident, $card:ident $name:ident $($later:ident)*) => {
        registry::take_cards!($found, $coverage, $($later)*);
        let ((rest, last), mut cards): (_, Vec<Document>) = $found;
        let mut card = Document::default();
        card.heading(concat!("sqtt ", stringify!($name)));
        Describe::describe(&Answer { coverage: $coverage.clone(), found: last }, &mut card, &View::default());
        cards.insert(0, card);
        let $found = (rest, cards);
    };
}
pub(super) use analyses;
pub(super) use take_cards;

/// The arguments that all analyses' commands share.
#[cfg(feature = "cli")]
pub(crate) trait RunsAnalyses: clap::Args {
    type Output;

    /// `Json` is what `--json` prints.
    fn run<A, Json>(self, analysis: A) -> Self::Output
    where
        A: super::Analysis<Answer: super::Describe + serde::Serialize> + 'static,
        Json: serde::Serialize + From<super::Report<A::Answer>> + 'static;
}

#[cfg(feature = "schemas")]
pub(super) fn schema<T: schemars::JsonSchema>() -> schemars::Schema {
    let settings = schemars::generate::SchemaSettings::default().for_serialize();
    settings.into_generator().into_root_schema_for::<T>()
}
