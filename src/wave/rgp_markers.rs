//! RGP's markers: what Mesa and tinygrad write to the user data registers.
