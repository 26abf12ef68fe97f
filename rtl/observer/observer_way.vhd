-- SPDX-License-Identifier: Apache-2.0
-- One way of the point table: gives an address's flags a cycle later, or zeros.
--
-- The index is the low bits of the word address, mixed with a seeded function of the other bits.
-- Those are the tag, so index and tag together name one address. host/trace/placement.c places
-- points by the same function.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity observer_way is
  generic (
    WAY        : natural range 0 to 1;
    INDEX_BITS : positive range 8 to 14
  );
  port (
    link_clk_i : in    std_ulogic;
    setting_i  : in    setting_t;
    clk_i      : in    std_ulogic;
    look_i     : in    std_ulogic;
    address_i  : in    word_t;
    flags_o    : out   flags_t
  );
end entity observer_way;

architecture rtl of observer_way is

  constant TAG_BITS  : positive := 31 - INDEX_BITS;
  constant SLOT_BITS : positive := TAG_BITS + FLAG_BITS;
  constant CHUNKS    : positive := 29 / INDEX_BITS; -- Of the word address, above the index.
  constant TERMS     : positive := 2 * CHUNKS + 2;
  constant TURNS     : positive := (1 - WAY) * TURNS_0 + WAY * TURNS_1;

  subtype index_t is std_ulogic_vector(INDEX_BITS - 1 downto 0);

  function chunk (address : word_t; n : natural) return index_t is
  begin
    return index_t(resize(shift_right(unsigned(address), 2 + n * INDEX_BITS), INDEX_BITS));
  end function chunk;

  signal index : index_t;
  signal key   : std_ulogic_vector(TAG_BITS - 1 downto 0);
  signal tag   : std_ulogic_vector(TAG_BITS - 1 downto 0);
  signal slot  : std_ulogic_vector(SLOT_BITS - 1 downto 0);
  signal store : std_ulogic;

  type seeds_t is array (0 to TERMS - 1) of index_t;

  signal seeds  : seeds_t;
  signal parity : std_ulogic_vector(key'range);

begin

  key <= address_i(31 downto INDEX_BITS + 2) & address_i(1);

  parity_seed : entity work.observer_register
    generic map (
      NUMBER => REGISTER_PARITY + WAY,
      BITS   => TAG_BITS
    )
    port map (
      link_clk_i => link_clk_i,
      setting_i  => setting_i,
      value_o    => parity
    );

  each_term : for term in seeds'range generate

    seed : entity work.observer_register
      generic map (
        NUMBER => REGISTER_SEED + SEEDS_PER_WAY * WAY + term,
        BITS   => INDEX_BITS
      )
      port map (
        link_clk_i => link_clk_i,
        setting_i  => setting_i,
        value_o    => seeds(term)
      );

  end generate each_term;

  hash : process (all) is
    variable sum  : index_t;
    variable part : index_t;
  begin
    sum := seeds(0) and (xor (key and parity));
    sum := sum xor (address_i(1) & (INDEX_BITS - 2 downto 0 => '0'));
    for n in 0 to CHUNKS loop
      sum := sum xor chunk(address_i, n);
    end loop;
    for term in 1 to TERMS - 1 loop
      part := chunk(address_i, maximum(1, term / 2));
      sum  := sum xor (seeds(term) and (part rol (TURNS / 16 ** (term - 1) mod 16)));
    end loop;
    index <= sum;
  end process hash;

  store <= setting_i.clear_slots or
           (setting_i.write_slot and (setting_i.operand(operand_t'high) xor to_logic(WAY = 0)));

  slots : entity work.observer_ram
    generic map (
      ADDRESS_BITS => INDEX_BITS,
      DATA_BITS    => SLOT_BITS
    )
    port map (
      write_clk_i     => link_clk_i,
      write_i         => store,
      write_address_i => setting_i.operand(SLOT_BITS + INDEX_BITS - 1 downto SLOT_BITS),
      data_i          => setting_i.operand(SLOT_BITS - 1 downto 0),
      read_clk_i      => clk_i,
      read_i          => look_i,
      read_address_i  => index,
      data_o          => slot
    );

  remember : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      tag <= key;
    end if;
  end process remember;

  flags_o <= slot(flags_t'range) when slot(slot'high downto FLAG_BITS) = tag else
             (others => '0');

end architecture rtl;
