-- SPDX-License-Identifier: Apache-2.0
-- Machine-mode control and status registers, and the choice of interrupt.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;

entity core_csr is
  port (
    clk_i     : in    std_ulogic;
    rst_i     : in    std_ulogic;
    advance_i : in    boolean;

    time_i         : in    unsigned(63 downto 0);
    software_irq_i : in    boolean;
    timer_irq_i    : in    boolean;
    external_irq_i : in    boolean;

    -- A CSR instruction reads in one step. In the next it commits, unless it is illegal.
    insn_i    : in    word_t;
    rs1_i     : in    word_t;
    read_i    : in    boolean;
    commit_i  : in    boolean;
    value_o   : out   word_t;
    illegal_o : out   boolean;

    retire_i : in    boolean;
    mret_i   : in    boolean;
    trap_i   : in    boolean;
    cause_i  : in    word_t;
    pc_i     : in    word_t;
    tval_i   : in    word_t;

    -- An enabled interrupt is pending; mstatus lets it in as well; its number.
    wake_o           : out   boolean;
    interrupt_o      : out   boolean;
    interrupt_code_o : out   unsigned(3 downto 0);

    mtvec_o  : out   word_t;
    mepc_o   : out   word_t;
    mcause_o : out   word_t;
    mtval_o  : out   word_t
  );
end entity core_csr;

architecture rtl of core_csr is

  subtype csr_number_t is unsigned(11 downto 0);

  constant RV32IMC : word_t := x"40001104";

  -- CSRs that read as zero and ignore writes, so that start-up code for richer cores runs.

  function is_inert (n : csr_number_t) return boolean is
  begin
    return n = x"302" or n = x"303" or n = x"306" or      -- medeleg, mideleg, mcounteren
           n = x"310" or n = x"30A" or n = x"31A" or      -- mstatush, menvcfg, menvcfgh
           n = x"104" or n = x"105" or n = x"106" or      -- sie, stvec, scounteren
           n = x"144" or n = x"180" or                    -- sip, satp
           n(11 downto 2) & "00" = x"3A0" or              -- pmpcfg
           n(11 downto 4) = x"3B" or                      -- pmpaddr
           n(11 downto 2) & "00" = x"7A0" or              -- tselect, tdata
           (n >= x"F11" and n <= x"F15") or               -- mvendorid to mconfigptr
           (n(4 downto 0) >= 3 and
            ((n and x"FE0") = x"320" or                   -- mhpmevent
             (n and x"F60") = x"B00" or (n and x"F60") = x"C00")); -- mhpmcounter, hpmcounter
  end function is_inert;

  function is_implemented (n : csr_number_t) return boolean is
  begin
    return (n and x"FFA") = x"300" or n = x"320" or (n >= x"340" and n <= x"344") or
           (n and x"F7D") = x"B00" or ((n and x"F7C") = x"C00" and n(1 downto 0) /= 3);
  end function is_implemented;

  function half_of (counter : unsigned(63 downto 0); n : csr_number_t) return word_t is
    variable result : word_t;
  begin
    if (n(7) = '1') then
      result := counter(63 downto 32);
    else
      result := counter(31 downto 0);
    end if;
    return result;
  end function half_of;

  function with_half (counter : unsigned(63 downto 0); n : csr_number_t; half : word_t)
    return unsigned is
    variable result : unsigned(63 downto 0);
  begin
    if (n(7) = '1') then
      result := half & counter(31 downto 0);
    else
      result := counter(63 downto 32) & half;
    end if;
    return result;
  end function with_half;

  signal enabled       : std_ulogic;
  signal was_enabled   : std_ulogic;
  signal mie           : unsigned(11 downto 0);
  signal mip           : unsigned(11 downto 0);
  signal mtvec         : word_t;
  signal mscratch      : word_t;
  signal mepc          : word_t;
  signal mcause        : word_t;
  signal mtval         : word_t;
  signal mcountinhibit : unsigned(2 downto 0);
  signal mcycle        : unsigned(63 downto 0);
  signal minstret      : unsigned(63 downto 0);

  signal number  : csr_number_t;
  signal current : word_t;
  signal value   : word_t;
  signal operand : word_t;
  signal updated : word_t;
  signal writes  : boolean;
  signal writing : boolean;
  signal active  : unsigned(11 downto 0);

begin

  number <= insn_i(31 downto 20);

  current <= half_of(mcycle, number) when (number and x"F7F") = x"B00" or
                                          (number and x"F7F") = x"C00" else
             half_of(minstret, number) when (number and x"F7F") = x"B02" or
                                            (number and x"F7F") = x"C02" else
             half_of(time_i, number) when (number and x"F7F") = x"C01" else
             x"000018" & was_enabled & "000" & enabled & "000" when number = x"300" else
             RV32IMC when number = x"301" else
             resize(mie, 32) when number = x"304" else
             mtvec when number = x"305" else
             resize(mcountinhibit, 32) when number = x"320" else
             mscratch when number = x"340" else
             mepc when number = x"341" else
             mcause when number = x"342" else
             mtval when number = x"343" else
             resize(mip, 32) when number = x"344" else
             ZERO;

  operand <= resize(insn_i(19 downto 15), 32) when insn_i(14) = '1' else rs1_i;

  updated <= operand when insn_i(13) = '0' else
             value or operand when insn_i(12) = '0' else
             value and not operand;

  writes  <= insn_i(13) = '0' or insn_i(19 downto 15) /= 0;
  writing <= commit_i and writes;

  reads : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if (read_i) then
        value     <= current;
        illegal_o <= not (is_implemented(number) or is_inert(number)) or
                     (writes and number(11 downto 10) = "11");
      end if;
      -- Sampled only as the core advances, which keeps a waiting address phase unchanged.
      if (advance_i) then
        mip <= to_logic(external_irq_i) & "000" & to_logic(timer_irq_i) & "000" &
               to_logic(software_irq_i) & "000";
      end if;
      if (rst_i = '1') then
        value <= ZERO;
        mip   <= (others => '0');
      end if;
    end if;
  end process reads;

  counters : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      mcycle   <= mcycle + 1 when mcountinhibit(0) = '0';
      minstret <= minstret + 1 when retire_i and mcountinhibit(2) = '0';
      if (writing) then
        if ((number and x"F7F") = x"B00") then
          mcycle <= with_half(mcycle, number, updated);
        elsif ((number and x"F7F") = x"B02") then
          minstret <= with_half(minstret, number, updated);
        end if;
      end if;
      if (rst_i = '1') then
        mcycle   <= (others => '0');
        minstret <= (others => '0');
      end if;
    end if;
  end process counters;

  state : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if (writing) then
        if (number = x"300") then
          enabled     <= updated(3);
          was_enabled <= updated(7);
        end if;
        mie           <= updated(11 downto 0) and x"888" when number = x"304";
        mtvec         <= updated when number = x"305" and updated(1) = '0';
        mcountinhibit <= updated(2 downto 0) and "101" when number = x"320";
        mscratch      <= updated when number = x"340";
        mepc          <= updated(31 downto 1) & '0' when number = x"341";
        mcause        <= updated when number = x"342";
        mtval         <= updated when number = x"343";
      end if;
      if (mret_i) then
        enabled     <= was_enabled;
        was_enabled <= '1';
      end if;
      if (trap_i) then
        enabled     <= '0';
        was_enabled <= enabled;
        mepc        <= pc_i;
        mcause      <= cause_i;
        mtval       <= tval_i;
      end if;
      if (rst_i = '1') then
        enabled       <= '0';
        was_enabled   <= '0';
        mie           <= (others => '0');
        mtvec         <= ZERO;
        mcountinhibit <= "000";
        mscratch      <= ZERO;
        mepc          <= ZERO;
        mcause        <= ZERO;
        mtval         <= ZERO;
      end if;
    end if;
  end process state;

  active <= mie and mip;

  wake_o           <= active /= 0;
  interrupt_o      <= active /= 0 and enabled = '1';
  interrupt_code_o <= x"B" when active(11) = '1' else
                      x"3" when active(3) = '1' else
                      x"7";

  value_o  <= value;
  mtvec_o  <= mtvec;
  mepc_o   <= mepc;
  mcause_o <= mcause;
  mtval_o  <= mtval;

end architecture rtl;
